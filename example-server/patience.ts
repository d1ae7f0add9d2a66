// A busy machine can take seconds to create 10,000 entities. Colyseus reads these as it loads, so import this first.

// Milliseconds before a process that is creating a room is taken for dead.
process.env.COLYSEUS_PRESENCE_SHORT_TIMEOUT ??= "10000";
// Seconds before a second player stops waiting for that room and gets one of their own.
process.env.COLYSEUS_MAX_CONCURRENT_CREATE_ROOM_WAIT_TIME ??= "5";
