// Stands before a Temporal server as a hosted one's front does: TLS, a client certificate, an API key.
const fs = require("fs");
const http2 = require("http2");

const [address, key] = process.argv.slice(2);
const upstream = http2.connect(`http://${address}`);
const cert = fs.readFileSync("server.pem");
const server = http2.createSecureServer({ cert, key: fs.readFileSync("server.key"), ca: fs.readFileSync("ca.pem"), requestCert: true });
server.on("stream", (stream, headers) => {
  stream.on("error", () => {});
  if (headers.authorization !== `Bearer ${key}`) {
    stream.respond({ "content-type": "application/grpc", "grpc-status": 16, "grpc-message": "unknown key" }, { endStream: true });
    return;
  }
  const call = upstream.request({ ...headers, ":scheme": "http" });
  let trailers = {};
  call.on("error", () => stream.close());
  call.on("trailers", (given) => (trailers = given));
  call.on("response", (head) => {
    if (stream.destroyed) return;
    if ("grpc-status" in head) return stream.respond(head, { endStream: true });
    stream.respond(head, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers(trailers));
    call.pipe(stream);
  });
  stream.on("close", () => call.close(http2.constants.NGHTTP2_CANCEL));
  stream.pipe(call);
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
