"""The page of `pinproof check --format html`, in a real browser. `.ci/page-test` runs this."""

import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

PINPROOF = Path(os.environ["PINPROOF"]).resolve()

MARKUP = """\
// </script><img src=x onerror="window.ran = true"><!-- <script>
lock l
virtual t { l.lock() /* <b id="bold">&amp;</b> */ l.unlock() l.unlock() }
"""

LONG = """\
virtual t {
    repeat (100) { repeat (10) { sleep() } }
    assert (false)
}
"""


def pinproof(*arguments, **options):
    return subprocess.run([PINPROOF, *arguments], stdout=subprocess.PIPE, text=True, **options).stdout


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        options = webdriver.ChromeOptions()
        # The sandbox does not start as root. No name resolves, so nothing can leave the machine.
        for flag in ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        cls.browser = cls.enterClassContext(webdriver.Chrome(service=service, options=options))

    def setUp(self):
        self.browser.set_window_size(1280, 900)
        self.use_scheme("light")

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def use_scheme(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open(self, name, *flags, text=None):
        (self.folder / name).write_text(text or pinproof("examples", name))
        page = self.folder / "page.html"
        page.write_text(pinproof("check", name, "--format", "html", *flags, cwd=self.folder))
        self.browser.get(page.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector).text

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def script(self, code):
        return self.browser.execute_script(code)

    def photograph(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            width = self.browser.get_window_size()["width"]
            height = self.script("return document.body.scrollHeight + outerHeight - innerHeight")
            self.browser.set_window_size(width, height)
            self.browser.save_screenshot(str(Path(folder) / f"{name}.png"))

    def test_stepping_changes_the_state_and_the_line(self):
        self.open("netflix.pin")
        self.photograph("netflix")
        end = self.text("#state")
        self.assertRegex(end, r"request\[1\] pinned: waits for reporter")
        self.press(Keys.HOME)
        self.assertEqual(self.text("#now"), "Before the first step")
        self.assertIn("reporter free", self.text("#state"))
        self.assertNotIn("pinned", self.text("#state"))

        steps = len(self.all("#steps li"))
        for step in range(1, steps + 1):
            self.press(Keys.RIGHT)
            self.assertIn(f"Step {step} of {steps}", self.text("#now"))
            if "locks reporter" in self.text("#now"):
                self.assertIn("reporter.lock()", self.text("#source [aria-current]"))
                self.assertIn("reporter held by", self.text("#state .changed"))
                break
        else:
            self.fail("nobody locks reporter")
        self.press(Keys.LEFT)
        self.assertIn("reporter free", self.text("#state"))
        self.press(Keys.END, Keys.RIGHT)
        self.assertEqual(self.text("#state"), end)

    def test_pins_and_the_cycle_are_given_in_words(self):
        self.open("netflix.pin")
        lanes = self.all(".lane")
        self.assertEqual([lane.text.splitlines()[0] for lane in lanes[:2]], ["carrier 0", "carrier 1"])
        self.assertTrue(all("pinned by request" in lane.get_attribute("textContent") for lane in lanes[:2]))
        self.assertIn("the carriers", self.text("#graph"))
        self.assertEqual(len(self.all("#graph .cycle")), 4)
        self.assertIn("make span a ReentrantLock ✓ safe", self.text("#remedies"))

    def test_the_profiles_stand_side_by_side(self):
        self.open("netflix.pin")
        jdk21, jdk25, naive = self.all("#results button")
        self.assertEqual(jdk21.location["y"], naive.location["y"])
        jdk25.click()
        self.assertIn("no schedule hangs", self.text("#headline"))
        self.assertFalse(self.all("#player")[0].is_displayed())
        self.press(Keys.RIGHT)
        self.photograph("safe")
        naive.click()
        self.assertIn("IllegalMonitorStateException", self.text("#headline"))
        self.photograph("naive")

    def test_light_and_dark(self):
        self.open("netflix.pin", "--all")
        background = "return getComputedStyle(document.body).backgroundColor"
        light = self.script(background)
        self.use_scheme("dark")
        self.assertNotEqual(self.script(background), light)
        self.all("#findings button")[-1].click()
        self.photograph("dark")
        self.all("#theme")[0].click()
        self.assertEqual(self.script(background), light)

    def test_a_phone_does_not_scroll_sideways(self):
        self.browser.set_window_size(500, 900)
        self.open("lock-order-cycle.pin")
        self.assertLessEqual(*self.script("return [document.documentElement.scrollWidth, innerWidth]"))
        self.photograph("narrow")

    def test_markup_stays_text(self):
        name = "<img src=x onerror=alert(1)>.pin"
        self.open(name, text=MARKUP)
        self.assertEqual(self.text("#title"), name)
        self.assertEqual([line.text for line in self.all("#source li")], MARKUP.splitlines())
        self.assertEqual(self.all("img, #bold"), [])
        self.assertIsNone(self.script("return window.ran"))

    def test_every_kind_of_ending_is_drawn(self):
        for name in ["busy-wait", "class-init-waiters", "lost-notify", "lost-update", "pinned-socket-read",
                     "wait-without-spare", "wakers-starve-sleeper"]:
            with self.subTest(name):
                self.open(f"{name}.pin")
                self.assertRegex(self.text("#now"), r"Step (\d+) of \1:")
                self.photograph(name)

    def test_a_step_does_not_redraw_a_long_trace(self):
        self.open("long.pin", "--profile", "jdk25", text=LONG)
        self.assertGreater(self.script("return document.querySelectorAll('#steps li').length"), 2000)
        loaded = self.script("return performance.getEntriesByType('navigation')[0].duration")
        self.script("""
            window.changes = 0;
            new MutationObserver((records) => { window.changes += records.length; })
                .observe(document.body, { subtree: true, childList: true, attributes: true });""")
        began, presses = time.monotonic(), 100
        self.press(Keys.LEFT * presses)
        each = (time.monotonic() - began) * 1000 / presses
        self.assertRegex(self.text("#now"), r"Step 190\d of")
        self.assertLess(self.script("return window.changes"), 30 * presses)
        print(f"2,000 steps: {loaded:.0f} ms to load, {each:.1f} ms a key")
        self.photograph("long")


if __name__ == "__main__":
    unittest.main()
