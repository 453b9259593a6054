"""The template on ministack, and the ways of invoking a function on a laptop."""

import json
import shutil
import subprocess
import uuid
from urllib.request import Request, urlopen

import pytest
from harness import BIN_DIR, ROOT, TOOLS, orders
from harness.orders import assert_each_once
from harness.readers import json_rows, read_objects
from harness.runtime import InvocationError
from harness.servers import aws_env, child_env, client, free_port, server
from harness.template import MSK_CLUSTER, load

SAMPLE_ORDERS = [1001, 1002, 1003, 1004, 1005, 1006, 1008]
STEPS = [("Ingest", "orders-1"), ("Ingest", "orders-2"), ("Rollover", "flush")]

# What `sam local invoke` would pass to a function's container, by SAM's own code.
SAM_LOCAL_VARIABLES = """
import json, sys, tomllib
from samcli.commands.local.lib.local_lambda import LocalLambdaRunner
from samcli.lib.providers.sam_function_provider import SamFunctionProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider

config = tomllib.load(open("samconfig.toml", "rb"))["default"]["local_invoke"]["parameters"]
overrides = dict(pair.split("=") for pair in config["parameter_overrides"].split())
functions = SamFunctionProvider(
    SamLocalStackProvider.get_stacks("template.yaml", parameter_overrides=overrides)[0]
)
runner = LocalLambdaRunner(
    None, functions, ".", ".", env_vars_values=json.load(open(config["env_vars"]))
)
json.dump({it.name: runner._make_env_vars(it).resolve() for it in functions.get_all()}, sys.stdout)
"""


def run(*command, env, cwd=ROOT, stdin=""):
    done = subprocess.run(
        command, cwd=cwd, env=child_env(env), input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def payload(name):
    return (ROOT / f"events/{name}.json").read_bytes()


def test_sam_deploys_to_ministack_and_the_cli_finds_the_job_by_its_stack(services, silt, tmp_path):
    name = f"silt-{uuid.uuid4().hex[:8]}"
    job = tmp_path / "Job/job.sql"
    job.parent.mkdir()
    job.write_text(orders.job(sink={"path": f"s3://{name}/orders"}))
    # What `sam build` would leave, but from the binaries that are already built.
    template = (ROOT / "template.yaml").read_text().replace("ContentUri: deploy", "ContentUri: Job")
    for function in ("ingest", "rollover"):
        (tmp_path / function).mkdir()
        shutil.copy(BIN_DIR / f"silt-{function}", tmp_path / function / "bootstrap")
        template = template.replace("CodeUri: .", f"CodeUri: {function}", 1)
    # Without a container, there is no /opt for the layer.
    (tmp_path / "template.yaml").write_text(template.replace("/opt/job.sql", str(job)))
    shutil.copy(ROOT / "samconfig.toml", tmp_path)

    env = aws_env(services.ministack)
    given = {"Topic": "orders", "SinkPath": f"s3://{name}/orders", "SinkStore": "new-bucket"}
    given["MskClusterArn"] = MSK_CLUSTER
    # The stack, the region, each parameter, no review of the changes, and the defaults after that.
    answers = [name, "", *(given.get(key, "") for key in load()["Parameters"]), "n", *[""] * 8]
    guided = (TOOLS / "sam/bin/sam", "deploy", "--guided")
    run(*guided, env=env | {"SAM_CLI_POLL_DELAY": "0.2"}, cwd=tmp_path, stdin="\n".join(answers))

    for function, event in STEPS:
        answer = services.client("lambda").invoke(
            FunctionName=f"{name}-{function.lower()}", Payload=payload(event)
        )
        assert "FunctionError" not in answer, answer["Payload"].read()
    files = read_objects(client("s3", services.ministack), f"s3://{name}/orders")
    assert_each_once(json_rows(files), SAMPLE_ORDERS)

    silt = silt.with_env(env)
    assert "orders-1" in silt("status", job, "--stack", name).stdout
    silt("verify", job, "--stack", name)
    job.write_text(job.read_text().replace("quantity INT", "quantity STRING"))
    silt("redrive", job, "--stack", name)
    files = read_objects(client("s3", services.ministack), f"s3://{name}/orders")
    assert_each_once(json_rows(files), [*SAMPLE_ORDERS, 1007])


def test_a_stack_that_does_not_exist_is_named_in_the_error(services, silt):
    status = silt.with_env(services.env)("status", orders.JOB_FILE, "--stack", "nil", check=False)
    assert status.returncode == 1 and "nil" in status.stderr


@pytest.mark.parametrize("staging", ["/tmp/staging", "s3-staging/silt"])
def test_a_function_refuses_to_stage_on_its_own_disk(deploy, staging):
    site = deploy(orders.job(), SILT_STAGING=staging)
    with pytest.raises(InvocationError, match="must be s3://"):
        site.ingest.start()


def test_a_shared_ledger_refuses_local_staging(services, silt):
    shared = ("--table", "silt", "--staging", "s3-staging/silt")
    status = silt.with_env(services.env)("status", orders.JOB_FILE, *shared, check=False)
    assert status.returncode == 1 and "needs an s3:// URL" in status.stderr


@pytest.fixture
def site(deploy):
    return deploy(orders.job())


def test_the_sample_events_run_under_the_emulator_of_sam_local_invoke(services, s3, tmp_path):
    for bucket in {"lake", "staging"} - {it["Name"] for it in s3.list_buckets()["Buckets"]}:
        s3.create_bucket(Bucket=bucket)
    services.create_table("silt")
    (emulator,) = TOOLS.glob("sam/lib/*/site-packages/samcli/local/rapid/aws-lambda-rie-x86_64")
    variables = run(TOOLS / "sam/bin/python", "-c", SAM_LOCAL_VARIABLES, env={})
    variables = variables.replace("http://host.docker.internal:4566", services.ministack)
    variables = variables.replace("http://host.docker.internal:9000", services.minio)
    variables = json.loads(variables.replace("/opt/job.sql", str(orders.JOB_FILE)))

    for function, event in STEPS:
        port = free_port()
        command = [emulator, "--runtime-interface-emulator-address", f"127.0.0.1:{port}"]
        command += ["--runtime-api-address", f"127.0.0.1:{free_port()}"]
        command.append(BIN_DIR / f"silt-{function.lower()}")
        with server(command, variables[function], tmp_path / "emulator.log", port, None) as url:
            invoke = Request(f"{url}/2015-03-31/functions/function/invocations", payload(event))
            with urlopen(invoke) as answer:
                report = json.load(answer)
        assert "errorType" not in report
    rows = json_rows(read_objects(s3, "s3://lake/orders"))
    assert_each_once([it for it in rows if it[0].startswith("dt=")], SAMPLE_ORDERS)


def test_the_sample_events_run_through_cargo_lambda_invoke(site, tmp_path):
    cargo_lambda, port = [TOOLS / "sam/bin/cargo-lambda", "lambda"], free_port()
    address = ["--invoke-address", "127.0.0.1", "--invoke-port", str(port)]
    watch = [*cargo_lambda, "watch", "--only-lambda-apis", *address]
    watch += ["--manifest-path", ROOT / "Cargo.toml"]
    with server(watch, {}, tmp_path / "watch.log", port, None):
        for function, event in STEPS:
            name = f"silt-{function.lower()}"
            api = {"AWS_LAMBDA_RUNTIME_API": f"http://127.0.0.1:{port}/.rt/{name}"}
            env = child_env(getattr(site, function.lower()).env | api)
            with subprocess.Popen([BIN_DIR / name], env=env, stdout=subprocess.DEVNULL) as process:
                try:
                    invoke = ("invoke", *address, name)
                    run(*cargo_lambda, *invoke, "--data-file", f"events/{event}.json", env={})
                finally:
                    process.kill()
    assert_each_once(site.rows(), SAMPLE_ORDERS)
