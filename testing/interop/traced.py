"""An MCP client and an MCP server that trace with OpenTelemetry's SDK, and a reader of what a collector was sent.

traced.py provider COLLECTOR    serves the tool get_forecast
traced.py client COLLECTOR      calls it through `gcs serve`
traced.py decode FOLDER         prints the OTLP messages in FOLDER as JSON, by signal
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import MCPServer
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor


def trace_to(collector: str, service: str) -> None:
    provider = TracerProvider(resource=Resource.create({"service.name": service}))
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{collector}/v1/traces")))
    trace.set_tracer_provider(provider)


def provide(collector: str) -> None:
    trace_to(collector, "provider")
    server = MCPServer("weather")

    @server.tool()
    def get_forecast(town: str) -> str:
        """Gets a town's forecast."""
        return f"Drizzle in {town}."

    server.run()


async def call(collector: str) -> None:
    trace_to(collector, "client")
    gcs = StdioServerParameters(command=os.environ["GCS"], args=["serve", "--model", "local"], env=dict(os.environ))
    async with Client(gcs) as client:
        result = await client.call_tool("weather_get_forecast", {"town": "Ouagadougou"})
        assert "Drizzle in Ouagadougou" in str(result.content), result
        # Audit records go out about once a second.
        await asyncio.sleep(3)


def decode(folder: str) -> None:
    kinds = {
        "traces": ExportTraceServiceRequest,
        "metrics": ExportMetricsServiceRequest,
        "logs": ExportLogsServiceRequest,
    }
    decoded = {}
    for signal, kind in kinds.items():
        # Messages that follow each other read as one, with their lists joined.
        joined = b"".join(path.read_bytes() for path in sorted(Path(folder).glob(f"*.{signal}")))
        decoded[signal] = MessageToDict(kind.FromString(joined))
    print(json.dumps(decoded))


match sys.argv[1:]:
    case ["provider", collector]:
        provide(collector)
    case ["client", collector]:
        asyncio.run(call(collector))
    case ["decode", folder]:
        decode(folder)
    case _:
        sys.exit(__doc__)
