"""Faults in the middle of a roll, for the tests and, at 1M parcels, the benchmarks."""

import re
import subprocess
import sys
from contextlib import ExitStack, suppress

from tests.support.appraiser import Appraiser
from tests.support.client import Client
from tests.support.compose import Compose
from tests.support.server import Server, free_port, user_environment, wait_for


class Drill(ExitStack):
    """A project with a market model and parcels, on which rolls are started."""

    def set_up(self, browser, server, sales, parcels):
        appraiser = Appraiser(browser, server).set_up()
        appraiser.create_project("Drill")
        appraiser.import_file("sales", sales)
        self.client = Client.of(appraiser)
        appraiser.page.set_default_timeout(300_000)
        appraiser.import_file("parcels", parcels)
        appraiser.page.close()
        self.client.ask("models/market/", {"action": "best"})
        self.client.done("runs")
        return self

    def start_roll(self):
        self.client.ask("values/", {"run": 1, "dataset": 2})

    def midway(self):
        self.start_roll()
        roll = self.client.wait_until("rolls", lambda job: job["progress"] > 0.1)
        assert roll["job"]["status"] == "running", "the roll was over before the fault"

    def values(self):
        """How many parcels the latest roll has, and a digest of every figure and reason."""
        roll = self.client.done("rolls")
        return roll["totals"]["parcels"], self.client.digest(f"export/{roll['id']}/all.csv")

    def undisturbed(self):
        self.start_roll()

    def model(self):
        return self.client.digest("runs/1/model.json"), self.client.digest("runs/1/sales.csv")


class Embedded(Drill):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, free_port()
        self.server = self._serve()

    def _serve(self):
        return self.enter_context(Server(self.folder, port=self.port))

    def kill_the_server(self):
        self.midway()
        self.server.process.kill()  # the parent alone: its children must follow by themselves
        wait_for(self.server.group_is_gone)
        self.server = self._serve()


class Office(Drill):
    def __init__(self, folder, workers=2, **settings):
        super().__init__()
        self.compose = compose = self.enter_context(Compose(folder, **settings))
        self.postgres, self.redis, self.server = compose.postgres(), compose.redis(), compose.web()
        self.workers = [compose.worker("--processes", 1) for _ in range(workers)]

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.compose.folder.glob("*.log")))

    def job(self):
        """The number of the latest roll's."""
        return max(map(int, re.findall(r"Job (\d+) \(value", self.logs())))

    def _kill_a_worker(self, holder):
        self.midway()
        began = f"Job {self.job()} (value, project 1) began"
        victim = next(each for each in self.workers if (began in each.output()) == holder)
        victim.kill()
        self.workers.remove(victim)
        self.workers.append(self.compose.worker("--processes", 1))

    def kill_the_worker_that_holds_it(self):
        self._kill_a_worker(holder=True)

    def kill_the_worker_that_helps(self):
        self._kill_a_worker(holder=False)

    def kill_the_web_server(self):
        self.midway()
        self.server.kill()
        self.server = self.compose.web()

    def restart_redis(self):
        self.midway()
        self.redis.kill()
        self.redis = self.compose.redis()

    def kill_all_but_the_database(self):
        self.midway()
        for each in (*self.workers, self.redis, self.server):
            each.kill()
        self.server, self.redis = self.compose.web(), self.compose.redis()
        self.workers = [self.compose.worker("--processes", 1)]

    def restart_postgresql(self):
        self.midway()
        self.postgres.interrupt()
        assert Client(self.server.url, {}).send("/health/").json()["status"] == "down"
        page = self.client.send("values/")
        assert (page.status_code, "The database cannot be reached" in page.text) == (503, True)
        self.postgres = self.compose.postgres()

    def deliver_it_twice(self):
        self.midway()
        send = "import celery, sys; app = celery.Celery(broker=sys.argv[1])\n"
        send += "for task in 'job', 'help', 'job', 'help':\n"
        send += f"    app.send_task('appraisal.' + task, [{self.job()}], queue='quick')"
        address = self.compose.environment("worker")["REDIS_URL"]
        subprocess.run([sys.executable, "-c", send, address], check=True, env=user_environment())

    def fill_the_disk(self):
        """Only for an office whose files are on a small file system of their own."""
        files = self.compose.folder / "files"
        assert files.is_mount()
        self.midway()
        with suppress(OSError), (files / "filler").open("wb") as file:
            while True:
                file.write(bytes(2**20))
        roll = self.client.ended("rolls")
        assert (roll["number"], "The disk is full" in roll["job"]["error"]) == (None, True), roll
        (files / "filler").unlink()
        self.client.ask(f"jobs/{self.job()}/retry/", {})
