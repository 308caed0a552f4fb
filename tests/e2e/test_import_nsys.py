"""SQLite exports of Nsight Systems. The tables here have the columns of schema 3.25, or fewer."""

import json
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest
from harness import BUILD, counts, gpuprof, named, report, table, warned
from kineto import attributes_of

if not (BUILD / "plugins/.libs/nsys.so").exists():
    pytest.skip("the importer nsys is not built", allow_module_level=True)

EXPORT = "run #1?.sqlite"
PROCESS = 1 << 48 | 40 << 24
THREAD = PROCESS | 41
STRINGS = ["cudaLaunchKernel_v7000", "void scale<float>(float*)", "cudaMemcpyAsync_v3020"]
STRINGS += ["ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "step"]


def call(start, name, number, result=0):
    row = {"start": start, "end": start + 10, "globalTid": THREAD, "correlationId": number}
    return row | {"nameId": name, "returnValue": result}


def work(start, length, number, **more):
    row = {"start": start, "end": start + length, "deviceId": 0, "streamId": 7}
    return row | {"correlationId": number, "globalPid": PROCESS} | more


def nvtx(start, end, text, kind=59, **more):
    return {"start": start, "end": end, "eventType": kind, "text": text, "globalTid": THREAD} | more


def payload(schema, layout, *values):
    data = struct.pack(layout, *values)
    return struct.pack("<4Q", 1, schema, len(data), 32 + len(data)) + data


def tables():
    launch = {"gridX": 4, "blockX": 64, "staticSharedMemory": 16, "dynamicSharedMemory": 32}
    fields = [(1, "NCCL communicator ID", None), (1, "Message size [bytes]", 8)]
    fields += [(2, "No. of ranks", 8), (2, "Rank", 12)]
    return {
        "StringIds": [{"id": id, "value": value} for id, value in enumerate(STRINGS)],
        "CUPTI_ACTIVITY_KIND_RUNTIME": [
            call(100, 0, 1),
            call(200, 2, 2),
            call(300, 0, 3),
            call(400, 0, 4, result=2),
        ],
        "CUPTI_ACTIVITY_KIND_KERNEL": [
            work(120, 50, 1, demangledName=1, graphNodeId=5 << 32, **launch),
            work(320, 70, 3, demangledName=3),
        ],
        "CUPTI_ACTIVITY_KIND_MEMCPY": [work(220, 20, 2, bytes=64, copyKind=1, srcKind=0)],
        "CUPTI_ACTIVITY_KIND_MEMSET": [work(500, 1, 9, bytes=4)],
        "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION": [work(1, 1, 1)] * 3,
        "NVTX_EVENTS": [
            nvtx(0, None, "NCCL", 75, domainId=1),
            nvtx(1, 5, "ncclCommInitRank", domainId=1, binaryData=payload(2, "<Q2I", 171, 4, 3)),
            nvtx(50, 250, None, textId=4),
            nvtx(90, 115, "aten::mul, seq = 3, op_id = 9"),
            nvtx(290, 315, "ncclAllReduce", domainId=1, binaryData=payload(1, "<2Q", 171, 4096)),
            nvtx(60, 600, "upload", 60, endGlobalTid=THREAD + 1),
            nvtx(70, None, "here", 34),
        ],
        "NVTX_PAYLOAD_SCHEMA_ENTRIES": [
            dict(zip(("schemaId", "name", "offset"), field)) for field in fields
        ],
        "TARGET_INFO_GPU": [
            {"id": 0, "name": "other"},
            {"id": 1, "name": "NVIDIA H100", "uuid": "ab-cd", "smCount": 132},
        ],
        "TARGET_INFO_CUDA_DEVICE": [{"gpuId": 1, "cudaId": 0, "pid": 40}],
        "TARGET_INFO_SYSTEM_ENV": [{"name": "Hostname", "value": "node7"}],
        "PROCESSES": [{"globalPid": PROCESS, "name": "python"}, {"globalPid": 0, "name": "init"}],
    }


def write(contents, script=""):
    Path(EXPORT).unlink(missing_ok=True)
    with closing(sqlite3.connect(EXPORT)) as database:
        for name, rows in contents.items():
            columns = list({column: None for row in rows for column in row})
            database.execute(f"CREATE TABLE {name} ({', '.join(map(json.dumps, columns))})")
            database.executemany(
                f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})",
                [[row.get(column) for column in columns] for row in rows],
            )
        database.executescript(script)
        database.commit()
    return EXPORT


def test_calls_commands_nvtx_and_nccl():
    before = Path(write(tables())).read_bytes()
    result = report(capture=EXPORT)
    assert counts(result, "api") == {"cudaLaunchKernel": 3, "cudaMemcpyAsync": 1}
    assert counts(result, "host") == {
        "step": 1,
        "NCCL:ncclAllReduce": 1,
        "NCCL:ncclCommInitRank": 1,
    }
    assert counts(result, "operator") == {"aten::mul": 1} and counts(result, "mark") == {"here": 1}
    assert named(result["tally"], "upload", "async")["total_ns"] == 540
    step = named(result["ranges"], "step")
    assert (step["kernel_ns"], step["h2d_ns"]) == (50, 20)
    [device] = result["devices"]
    assert (device["name"], device["key"], device["busy_ns"]) == ("NVIDIA H100", "GPU-ab-cd", 141)
    assert result["processes"] == [{"pid": 40, "host": "node7", "rank": 3, "command": ["python"]}]
    assert result["errors"] == [{"call": "cudaLaunchKernel", "error": "cudaError 2", "count": 1}]
    assert result["skipped"] == [{"kind": "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", "count": 3}]

    scale, copy, reduce, _ = [row for row in table("events", capture=EXPORT) if row["device"]]
    wanted = {"grid_x": 4, "block_x": 64, "shared_bytes": 48, "graph": 5}
    assert scale["name"] == "scale<float>"
    assert attributes_of(scale).items() > wanted.items()
    assert (copy["category"], copy["bytes"]) == ("h2d", 64) and "pageable" in copy["attributes"]
    wanted = {"operation": "AllReduce", "communicator": "00000000000000ab"}
    assert reduce["bytes"] == 4096 and attributes_of(reduce).items() > wanted.items()
    assert Path(EXPORT).read_bytes() == before and len(list(Path().iterdir())) == 2


def test_any_table_may_be_absent():
    for absent in tables():
        write({name: rows for name, rows in tables().items() if name != absent})
        kernels = sum(counts(report(capture=EXPORT), "kernel").values())
        assert kernels == (0 if absent.endswith("KERNEL") else 2)


def test_kernels_are_named_as_other_tools_name_them():
    theirs = (
        "void at::<unnamed>::each<(int)4, (bool)1, at::fill(at::Iterator &)::"
        "[lambda() (instance 1)]::operator ()() const::[lambda(float) (instance 12)]>(int, T3)"
    )
    contents = tables()
    contents["StringIds"][1]["value"] = theirs
    assert "each<4, true, fill>" in counts(report(capture=write(contents)), "kernel")


def test_an_old_export_names_its_gpus_in_another_table():
    contents = {name: rows for name, rows in tables().items() if not name.startswith("TARGET")}
    write(contents | {"TARGET_INFO_CUDA_GPU": [{"deviceId": 0, "name": "Tesla V100"}]})
    assert report(capture=EXPORT)["devices"][0]["name"] == "Tesla V100"


@pytest.mark.parametrize(
    "variables, processes, rank",
    [(["SLURM_PROCID=5"], 1, 5), (["SLURM_PROCID=5"], 2, None), (['RANK="2"', "RANKS=9"], 2, 2)],
)
def test_the_rank_comes_from_the_launcher(variables, processes, rank):
    settings = [{"name": "PROCESS_0:ENVIRONMENT_VARIABLE", "value": text} for text in variables]
    ranges = [nvtx(0, 1, "a") | {"globalTid": THREAD + (i << 24)} for i in range(processes)]
    write({"META_DATA_CAPTURE": settings, "NVTX_EVENTS": ranges})
    assert [row["rank"] for row in report(capture=EXPORT)["processes"]] == [rank] * processes


@pytest.mark.parametrize("name", ["MPI_RANKS", "ThreadNames"])
def test_the_rank_comes_from_mpi(name):
    row = {"globalTid": THREAD, "rank": 6, "nameId": 0}
    strings = [{"id": 0, "value": "MPI Rank 6"}]
    write({"NVTX_EVENTS": [nvtx(0, 1, "a")], "StringIds": strings, name: [row]})
    assert report(capture=EXPORT)["processes"][0]["rank"] == 6


def test_a_graph_that_was_timed_as_a_whole():
    write(tables() | {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE": [work(700, 90, 1, graphId=2)]})
    result = report(capture=EXPORT)
    assert named(result["tally"], "graph 2", "kernel")["total_ns"] == 90
    assert warned(result, "--cuda-graph-trace=node")


def test_page_migrations_are_no_commands():
    moves = [work(900 + n, 1, None, bytes=8, copyKind=11, migrationCause=n) for n in (1, 2, 4)]
    write(tables() | {"CUPTI_ACTIVITY_KIND_MEMCPY": moves})
    assert report(capture=EXPORT)["devices"][0]["busy_ns"] == 121
    rows = [row for row in table("events", capture=EXPORT) if row["name"] == "page migration"]
    assert [attributes_of(row)["cause"] for row in rows] == ["prefetch", "fault", "eviction"]


def test_a_file_that_is_cut_short_gives_what_it_has():
    contents = tables()
    kernel = contents.pop("CUPTI_ACTIVITY_KIND_KERNEL")[0]
    data = Path(write(contents | {"CUPTI_ACTIVITY_KIND_KERNEL": [kernel] * 5000})).read_bytes()
    Path(EXPORT).write_bytes(data[: len(data) * 2 // 3])
    result = report(capture=EXPORT)
    assert 1000 < counts(result, "kernel")["scale<float>"] < 5000
    assert warned(result, "is cut short") and not result["run"]["complete"]


def test_a_view_is_never_run():
    endless = "WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start FROM n) SELECT * FROM n"
    write(tables(), f"CREATE VIEW CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS {endless};")
    assert sum(counts(report(capture=EXPORT), "kernel").values()) == 2


def test_wrong_files_are_refused_with_their_cause():
    def refusal(path):
        return gpuprof("report", path, status=1).stderr

    assert "none of the tables that Nsight Systems exports" in refusal(write({"t": [{"a": 1}]}))
    Path("junk").write_bytes(b"SQLite format 3\0" + bytes(999))
    assert "SQLite cannot read it" in refusal("junk")
    Path("run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2026@4@1")
    command = "nsys export --type sqlite --include-blobs true 'run.nsys-rep'"
    assert command in refusal("run.nsys-rep")
