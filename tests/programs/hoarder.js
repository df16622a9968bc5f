// An HTTP server on $PORT that makes garbage. /leak also keeps about 1 KiB of each request for good.
const kept = [];
require("http")
  .createServer((request, response) => {
    const rows = Array.from({ length: 20 }, (_, id) => ({ id, name: `row ${id} of ${request.url}` }));
    if (request.url.startsWith("/leak")) kept.push(new Array(128).fill(kept.length));
    response.end(JSON.stringify(rows));
  })
  .listen(process.env.PORT, "127.0.0.1");
