"""The yardstick: a FastAPI route that only parses the body and answers, on the same uvicorn, uvloop and msgspec."""

import sys

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response

app = FastAPI()
PATCH = sys.argv[2]


@app.post("/mutate")
@app.post("/validate")
async def allow(request: Request):
    review = msgspec.json.decode(await request.body())
    review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
    if PATCH and request.scope["path"] == "/mutate":
        review["response"] |= {"patchType": "JSONPatch", "patch": PATCH}
    return Response(msgspec.json.encode(review), media_type="application/json")


async def bare(scope, receive, send):
    """The same answer with no framework: more than this, nothing on uvicorn that reads a review can do."""
    review = msgspec.json.decode((await receive())["body"])
    review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
    body = msgspec.json.encode(review)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


if __name__ == "__main__":
    tls = {"ssl_certfile": "tls.crt", "ssl_keyfile": "tls.key"}
    quiet = {"access_log": False, "log_level": "error", "proxy_headers": False, "server_header": False}
    served = bare if sys.argv[3] == "bare" else app
    uvicorn.run(served, port=int(sys.argv[1]), timeout_keep_alive=120, lifespan="off", **tls, **quiet)
