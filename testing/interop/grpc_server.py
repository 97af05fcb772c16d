"""A grpcio server with reflection: grpc_server.py PLAIN_PORT TLS_PORT, beside key.pem and cert.pem."""
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_reflection.v1alpha import reflection
from grpc_tools import protoc

Path("shelf.proto").write_text("""syntax = "proto3";
package shelf;
import "google/protobuf/timestamp.proto";
message Book { int64 id = 1; map<string, string> labels = 2; google.protobuf.Timestamp added = 3; bool lent = 4; }
service Shelf {
  rpc GetBook(Book) returns (Book);
  rpc ListBooks(Book) returns (stream Book);
  rpc AddBooks(stream Book) returns (Book);
}""")
included = Path(protoc.__file__).with_name("_proto")
protoc.main(["", "-I.", f"-I{included}", "--python_out=.", "--grpc_python_out=.", "--include_imports", "-oshelf.pb", "shelf.proto"])
sys.path.insert(0, ".")
import shelf_pb2
import shelf_pb2_grpc


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


VIOLATION = field(1, field(1, b"id") + field(2, b"it is unlucky"))
DETAILS = field(3, field(1, b"type.googleapis.com/google.rpc.BadRequest") + field(2, VIOLATION))


class Shelf(shelf_pb2_grpc.ShelfServicer):
    def GetBook(self, book, context):
        if not book.id:
            context.abort(grpc.StatusCode.NOT_FOUND, "no such café")
        if book.id < 0:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "private words")
        if book.id == 13:
            context.set_trailing_metadata([("grpc-status-details-bin", DETAILS)])
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "see the details")
        if book.id == 14:
            context.set_trailing_metadata([("grpc-retry-pushback-ms", "60000")])
            context.abort(grpc.StatusCode.UNAVAILABLE, "stocktaking")
        return book

    def ListBooks(self, book, context):
        yield from (shelf_pb2.Book(id=number) for number in range(book.id))
        while book.lent and context.is_active():
            time.sleep(0.1)


server = grpc.server(ThreadPoolExecutor())
shelf_pb2_grpc.add_ShelfServicer_to_server(Shelf(), server)
reflection.enable_server_reflection(["shelf.Shelf", reflection.SERVICE_NAME], server)
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
keys = [(Path("key.pem").read_bytes(), Path("cert.pem").read_bytes())]
server.add_secure_port(f"127.0.0.1:{sys.argv[2]}", grpc.ssl_server_credentials(keys))
server.start()
server.wait_for_termination()
