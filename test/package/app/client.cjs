require("./play.js");

play(require("@colyseus/sdk"), require("colyseus-interest/client"), process.env.PORT).then(console.log);
