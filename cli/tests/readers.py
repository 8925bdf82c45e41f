"""JUnit XML and SARIF, as others' readers see them. `.ci/report-test` runs this."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import jsonschema
from junitparser import JUnitXml

PINPROOF = Path(os.environ["PINPROOF"]).resolve()
SCHEMA = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text())
ROOT = Path(__file__).parents[2]


class Readers(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "models/scenarios", self.folder / "s")
        self.pinproof("check", "s/netflix.pin", "--write-baseline", "known.json")
        (self.folder / "s/<a> & \"b\" \x01 ü.pin").write_text("lock l\nvirtual t { l.unlock() } // ]]> \x02 \uffff")
        (self.folder / "s/bad.pin").write_bytes(b"\xff\x00")

    def pinproof(self, *arguments):
        return subprocess.run([PINPROOF, *arguments], cwd=self.folder, capture_output=True, timeout=600).stdout

    def test_sarif_passes_its_schema(self):
        log = json.loads(self.pinproof("check", "s", "--baseline", "known.json", "--format", "sarif"))
        validator = jsonschema.Draft7Validator(SCHEMA, format_checker=jsonschema.FormatChecker())
        validator.validate(log)
        results = log["runs"][0]["results"]
        self.assertGreater(len(results), 40)
        results[0]["level"] = "fatal"
        self.assertFalse(validator.is_valid(log))

    def test_junit_has_the_counts_that_it_states(self):
        self.pinproof("check", "s", "--baseline", "known.json", "--format", "junit", "--output", "TEST.xml")
        suite = JUnitXml.fromfile(str(self.folder / "TEST.xml"))
        seen = Counter(type(result).__name__ for case in suite for result in case.result)
        self.assertEqual(seen, {"Failure": suite.failures, "Error": suite.errors, "Skipped": suite.skipped})
        self.assertEqual(len({(case.classname, case.name) for case in suite}), suite.tests)


if __name__ == "__main__":
    unittest.main()
