"""Break a running deployment in the middle of a roll. The benchmarks do so at 1M parcels."""

import re
import subprocess
import sys
from contextlib import ExitStack, suppress

from tests.support.browser import BrowserUser
from tests.support.compose import ComposeServices
from tests.support.live_client import LiveClient
from tests.support.server import ServerProcess, free_port, user_environment, wait_for


class Deployment(ExitStack):
    """A running application. Each fault method starts a roll, and strikes while it is running."""

    def set_up(self, browser, server, sales, parcels):
        """Create a project with these files and a market model."""
        appraiser = BrowserUser(browser, server).create_administrator()
        appraiser.create_project("Made-up town")
        appraiser.import_file("sales", sales)
        self.client = LiveClient.from_browser(appraiser)
        appraiser.page.set_default_timeout(300_000)
        appraiser.import_file("parcels", parcels)
        appraiser.page.close()
        self.client.fetch("models/market/", {"action": "best"})
        self.client.wait_until_done("runs")
        return self

    def start_roll(self):
        self.client.fetch("values/", {"run": 1, "dataset": 2})

    def _start_roll_and_wait_for_progress(self):
        self.start_roll()
        roll = self.client.wait_until("rolls", lambda job: job["progress"] > 0.1)
        assert roll["job"]["status"] == "running", "the roll was over before the fault"

    def values(self):
        """Return the latest roll's number of parcels, and a digest of every figure and reason."""
        roll = self.client.wait_until_done("rolls")
        return roll["totals"]["parcels"], self.client.digest(f"export/{roll['id']}/all.csv")

    def no_fault(self):
        self.start_roll()

    def model(self):
        """Return digests of the model file and of its sales."""
        return self.client.digest("runs/1/model.json"), self.client.digest("runs/1/sales.csv")


class EmbeddedDeployment(Deployment):
    """One server, with SQLite and embedded workers."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.port = free_port()
        self.server = self._serve()

    def _serve(self):
        return self.enter_context(ServerProcess(self.folder, port=self.port))

    def kill_the_server(self):
        self._start_roll_and_wait_for_progress()
        self.server.process.kill()  # the parent alone: its children must follow by themselves
        wait_for(self.server.group_is_gone)
        self.server = self._serve()


class DistributedDeployment(Deployment):
    """A web server and separate workers, with PostgreSQL and Redis."""

    def __init__(self, folder, workers=2, **settings):
        super().__init__()
        self.compose = compose = self.enter_context(ComposeServices(folder, **settings))
        self.postgres = compose.postgres()
        self.redis = compose.redis()
        self.server = compose.web()
        self.workers = [compose.worker("--processes", 1) for _ in range(workers)]

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.compose.folder.glob("*.log")))

    def roll_job_id(self):
        return max(map(int, re.findall(r"Job (\d+) \(value", self.logs())))

    def _kill_a_worker(self, owner):
        self._start_roll_and_wait_for_progress()
        began = f"Job {self.roll_job_id()} (value, project 1) began"
        victim = next(worker for worker in self.workers if (began in worker.output()) == owner)
        victim.kill()
        self.workers.remove(victim)
        self.workers.append(self.compose.worker("--processes", 1))

    def kill_the_jobs_owner(self):
        self._kill_a_worker(owner=True)

    def kill_a_subtask_worker(self):
        self._kill_a_worker(owner=False)

    def kill_the_web_server(self):
        self._start_roll_and_wait_for_progress()
        self.server.kill()
        self.server = self.compose.web()

    def restart_redis(self):
        self._start_roll_and_wait_for_progress()
        self.redis.kill()
        self.redis = self.compose.redis()

    def kill_all_but_the_database(self):
        self._start_roll_and_wait_for_progress()
        for process in (*self.workers, self.redis, self.server):
            process.kill()
        self.server = self.compose.web()
        self.redis = self.compose.redis()
        self.workers = [self.compose.worker("--processes", 1)]

    def restart_postgresql(self):
        self._start_roll_and_wait_for_progress()
        self.postgres.interrupt()
        assert LiveClient(self.server.url, {}).send("/health/").json()["status"] == "down"
        page = self.client.send("values/")
        assert (page.status_code, "The database cannot be reached" in page.text) == (503, True)
        self.postgres = self.compose.postgres()

    def deliver_messages_twice(self):
        self._start_roll_and_wait_for_progress()
        send = "import celery, sys; app = celery.Celery(broker=sys.argv[1])\n"
        send += "for task in 'job', 'help', 'job', 'help':\n"
        send += f"    app.send_task('appraisal.' + task, [{self.roll_job_id()}], queue='quick')"
        address = self.compose.environment("worker")["REDIS_URL"]
        subprocess.run([sys.executable, "-c", send, address], check=True, env=user_environment())

    def fill_the_disk(self):
        """Fill the disk, which must be a small file system that holds only the office's files."""
        files = self.compose.folder / "files"
        assert files.is_mount()
        self._start_roll_and_wait_for_progress()
        with suppress(OSError), (files / "filler").open("wb") as file:
            while True:
                file.write(bytes(2**20))
        roll = self.client.wait_until_ended("rolls")
        assert (roll["number"], "The disk is full" in roll["job"]["error"]) == (None, True), roll
        (files / "filler").unlink()
        self.client.fetch(f"jobs/{self.roll_job_id()}/retry/", {})
