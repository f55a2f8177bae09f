"""Every fault, during a roll of 1M parcels. Filling a disk needs root, to mount one."""

import subprocess
import time
from contextlib import ExitStack

from benchmarks.measure import heading, row
from benchmarks.office import king_and_parcels
from tests.support.browser import launch_chromium
from tests.support.fault_injection import DistributedDeployment, EmbeddedDeployment


def main(folder):
    files = king_and_parcels(folder)
    heading("During a roll of 1M parcels", "Ends after", "Parcels", "Same as undisturbed")
    expected = []

    def report(drill, fault):
        start = time.perf_counter()
        fault()
        drill.client.wait_until_done("rolls")
        wait, values = time.perf_counter() - start, drill.values()
        expected.append(values)
        name = f"{type(drill).__name__}: {fault.__name__.replace('_', ' ')}"
        row(name, f"{wait:.0f} s", f"{values[0]:,}", "Yes" if values == expected[0] else "NO")

    (alone := folder / "embedded").mkdir()
    (disk := folder / "office/files").mkdir(parents=True)
    with launch_chromium() as browser, ExitStack() as stack:
        with EmbeddedDeployment(alone) as drill:
            drill.set_up(browser, drill.server, *files)
            for fault in (drill.no_fault, drill.kill_the_server):
                report(drill, fault)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2g", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk])
        with DistributedDeployment(disk.parent, APPRAISAL_JOB_SILENCE="10") as drill:
            drill.set_up(browser, drill.server, *files)
            for fault in (
                drill.no_fault,
                drill.kill_the_jobs_owner,
                drill.kill_a_subtask_worker,
                drill.kill_the_web_server,
                drill.restart_redis,
                drill.restart_postgresql,
                drill.fill_the_disk,
                drill.deliver_messages_twice,
                drill.kill_all_but_the_database,
            ):
                report(drill, fault)
