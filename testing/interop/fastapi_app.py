"""A FastAPI application on the given port, which answers with what it understood."""
import sys
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, Form, Query, UploadFile
from fastapi.security import APIKeyHeader
from pydantic import BaseModel

app = FastAPI()


class Item(BaseModel):
    name: str
    parts: list["Item"] = []


@app.put("/items/{id}")
def replace(id: int, item: Item, key: Annotated[str, Depends(APIKeyHeader(name="X-Key"))], tag: Annotated[list[str], Query()] = []):
    return {"id": id, "item": item, "tags": tag, "key_length": len(key)}


@app.post("/files")
async def upload(files: list[UploadFile], title: Annotated[str, Form()], cover: UploadFile | None = None):
    return [title] + [[file.filename, list(await file.read())] for file in files + [cover] if file]


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
