"""Small projects, as their files."""

FLASK = """\
from flask import Flask, jsonify, request

app = Flask(__name__)

@app.get("/")
def home():
    return "<h1>Café is open</h1>"

@app.route("/health")
def health():
    return jsonify(status="ok")

@app.get("/items/<int:number>")
def item(number):
    return {"id": number}

@app.route("/items", methods=["POST"])
def create():
    return {}, 201

@app.get("/search")
def search():
    return request.args["q"]

@app.get("/logout")
def log_out():
    return "bye"
"""

FACTORY = """\
import flask

def create_app(settings=None):
    app = flask.Flask(__name__)

    @app.get("/notes")
    def notes():
        return {"notes": []}

    return app
"""

FASTAPI = """\
from fastapi import Depends, FastAPI, Request

api: FastAPI = FastAPI()

@api.get("/status")
async def status(request: Request, verbose: bool = False):
    return {"up": True}

@api.get("/search")
async def search(q: str): ...

@api.get("/me")
async def me(user=Depends(object)): ...
"""

NODE = """\
const http = require("http");
http.createServer((request, reply) => {
  reply.statusCode = request.url === "/" ? 200 : 404;
  reply.end("hello");
}).listen(process.env.PORT || 3000, process.env.HOST);
"""

EXPRESS = """\
const app = require("express")();
const database = {port: 5432};
app.get("/products", (request, reply) => reply.json([]));
app.get("/account", signedIn, (request, reply) => reply.json({}));
app.get("/products/:id", (request, reply) => reply.json({}));
app.post("/orders", (request, reply) => reply.json({}));
app.listen(3000);
"""

COMPOSE = """\
services:
  db:
    image: postgres:17
    ports: ["5432:5432"]
  web:
    build: .
    ports:
      - "${WEB_PORT:-8080}:8000"
"""


def write(folder, files, saved=str.encode):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(saved(text))
    return folder
