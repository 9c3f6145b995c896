"""The yardstick: a FastAPI route that only parses the body and answers, on the same uvicorn, uvloop and orjson."""

import sys

import orjson
import uvicorn
from fastapi import FastAPI, Request, Response

app = FastAPI()
PATCH = sys.argv[2]


@app.post("/mutate")
@app.post("/validate")
async def allow(request: Request):
    review = orjson.loads(await request.body())
    review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
    if PATCH and request.scope["path"] == "/mutate":
        review["response"] |= {"patchType": "JSONPatch", "patch": PATCH}
    return Response(orjson.dumps(review), media_type="application/json")


if __name__ == "__main__":
    tls = {"ssl_certfile": "tls.crt", "ssl_keyfile": "tls.key"}
    quiet = {"access_log": False, "log_level": "error", "proxy_headers": False, "server_header": False}
    uvicorn.run(app, port=int(sys.argv[1]), timeout_keep_alive=120, **tls, **quiet)
