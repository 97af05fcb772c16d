// Keeps a server that would listen on every interface to loopback.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, Number(port), "127.0.0.1", rest.find((it) => typeof it === "function"));
};
