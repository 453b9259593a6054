"""What the template makes, from local parts: a table, two buckets and the two functions."""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from .cli import Silt
from .events import FLUSH
from .proxy import Proxy
from .readers import json_rows, list_objects, list_uploads, read_objects
from .runtime import Function, InvocationError
from .servers import Services, aws_env


class Deployment:
    """The binaries reach the servers through `proxy`. The methods here go around it."""

    def __init__(self, services: Services, folder: Path, sql: str, **env: str) -> None:
        self.name = f"silt-{uuid.uuid4().hex[:12]}"
        self.services = services
        self.s3 = services.client("s3")
        self.bucket, self.staging_bucket = f"{self.name}-lake", f"{self.name}-staging"
        self.output = f"s3://{self.bucket}/table"
        self.staging = f"s3://{self.staging_bucket}/silt"
        for bucket in (self.bucket, self.staging_bucket):
            self.s3.create_bucket(Bucket=bucket)
        services.create_table(self.name)

        self.folder = folder / self.name
        self.folder.mkdir()
        self.job = self.folder / "job.sql"
        self.job.write_text(sql)
        self.proxy = Proxy(services)
        self.env = {
            **aws_env(self.proxy.url),
            "SILT_NAME": self.name,
            "SILT_JOB": str(self.job),
            "SILT_TABLE": self.name,
            "SILT_STAGING": self.staging,
            "SILT_OUTPUT": self.output,
            "SILT_INGEST_FUNCTION": f"{self.name}-ingest",
            **env,
        }
        self.silt = Silt(self.folder, self.env)
        self._seen: set[tuple[str, str, object]] = set()
        self._functions: list[Function] = []
        self.ingest = self.function("silt-ingest")
        self.rollover = self.function("silt-rollover")

    def function(self, binary: str, **env: str) -> Function:
        """One more execution environment, as Lambda makes for overlapping invocations."""
        log = self.folder / f"{binary}-{len(self._functions)}.log"
        self._functions.append(Function(binary, self.env | env, log))
        return self._functions[-1]

    def change_job(self, sql: str) -> None:
        self.job.write_text(sql)
        for function in self._functions:
            function.close()

    def flush(self) -> Any:
        return self.rollover.invoke(FLUSH)

    def until_it_works(self, function: Function, payload: Any) -> Any:
        """Retries as Lambda does, though not for ever."""
        for _ in range(20):
            with suppress(InvocationError):
                return function.invoke(payload)
        return function.invoke(payload)

    def report_lag(self, lag: int, function: str = "") -> None:
        """As the event source mapping does, for the minute that has just begun."""
        dimension = {"Name": "FunctionName", "Value": function or self.env["SILT_INGEST_FUNCTION"]}
        point = {"MetricName": "OffsetLag", "Dimensions": [dimension], "Value": lag}
        self.services.client("cloudwatch").put_metric_data(
            Namespace="AWS/Lambda", MetricData=[point | {"Timestamp": time.time() - 1}]
        )

    def watch_files(self) -> None:
        """Fails if a data file that an earlier call saw has since changed or gone."""
        listed = list_objects(self.s3, self.output).items()
        now = {(key, it["ETag"], it["LastModified"]) for key, it in listed if "part-" in key}
        assert self._seen <= now, f"changed or gone: {self._seen - now}"
        self._seen = now

    def files(self) -> dict[str, bytes]:
        return read_objects(self.s3, self.output)

    def rows(self) -> list[tuple[str, Any]]:
        return json_rows(self.files())

    def dead_letters(self) -> list[Any]:
        return [row for _, row in json_rows(read_objects(self.s3, self.output + "-dead-letters"))]

    def staged(self) -> list[str]:
        return list(list_objects(self.s3, f"s3://{self.staging_bucket}"))

    def ledger_keys(self) -> list[tuple[str, str]]:
        items = self.services.client("dynamodb").scan(TableName=self.name)["Items"]
        return [(item["pk"]["S"], item["sk"]["S"]) for item in items]

    def open_uploads(self) -> list[dict[str, Any]]:
        return list_uploads(self.s3, self.bucket)

    def close(self) -> None:
        for function in self._functions:
            function.close()
        self.proxy.close()
