"""The page of `pinproof check --format html`, in a real browser. `.ci/page-test` runs this."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

PINPROOF = Path(os.environ["PINPROOF"]).resolve()

# Each is made once, and opened at every size.
PAGES = {}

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


LONG_NAMES = """\
carriers 1
monitor m
virtual aThreadWithAVeryLongNameThatCannotFit[3] { synchronized (m) { m.wait() } }
"""

PHILOSOPHERS = """\
lock fork[5]
virtual philosopher[5] { fork[id].lock(); sleep(); fork[(id + 1) % 5].lock(); fork[id].unlock(); fork[(id + 1) % 5].unlock() }
"""

# At each step, what the reader could not see without scrolling, with the player at the top of the screen.
OUT_OF_VIEW = """
    const box = (selector) => document.querySelector(selector).getBoundingClientRect();
    const faults = [];
    const steps = document.querySelectorAll("#steps li").length;
    for (let step = 1; step <= steps; step += 1) {
        document.getElementById(step === 1 ? "start" : "forward").click();
        const must = (isSo, what) => isSo || faults.push(`${step}: ${what}`);
        const shows = (inner, outer) => inner.top >= Math.max(0, outer.top) - 1 && inner.bottom <= Math.min(innerHeight, outer.bottom) + 1;
        const actor = document.querySelector("#now b").textContent;
        must(shows(box("#forward"), box("#player")), "the buttons");
        must(shows(box(".lane.acting"), box("#lanes")), "the lane");
        must(shows(box("#state .acting"), box("#state-panel")), "the state");
        must(shows(box("#carriers"), box("#player")), "the carriers");
        must([".lane.acting .name", "#state .acting .name"].every((it) => document.querySelector(it).textContent === actor), "the name");
        const [left, right] = [box(".lane .name").right, box("#lanes").right];
        must(box("#cursor").left >= left && box("#cursor").right <= right + 1, "the cursor");
        for (const span of document.querySelectorAll(".track .span")) {
            const [outer, label] = [span, span.firstChild].map((it) => it.getBoundingClientRect());
            const [from, to] = [Math.max(left, outer.left), Math.min(right, outer.right)];
            must(to - from < 30 || label.width > 0 && label.left >= from - 1 && label.right <= to + 1, span.title);
        }
    }
    return faults;"""

# The pairs of things in the graph of which one hides the other.
HIDDEN_IN_GRAPH = """
    const texts = [...document.querySelectorAll("#graph text")];
    const points = [...document.querySelectorAll("#graph .edge path")].map((path) =>
        Array.from({ length: path.getTotalLength() / 2 }, (_, at) => path.getPointAtLength(2 * at)));
    const near = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) < 3;
    const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
    const pairs = (items, hides) => items.flatMap((a, at) => items.slice(0, at).filter((b) => hides(a, b))).length;
    return pairs(texts.map((it) => it.getBBox()), overlap)
        + pairs(points, (a, b) => a.filter((p) => b.some((q) => near(p, q))).length > 8);"""


def pinproof(*arguments, **options):
    return subprocess.run([PINPROOF, *arguments], stdout=subprocess.PIPE, text=True, timeout=600, **options).stdout


class Browser(unittest.TestCase):
    SIZE = (1280, 800)

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        options = webdriver.ChromeOptions()
        # No name resolves, so nothing can leave the machine.
        for flag in ["--headless", "--disable-dev-shm-usage", "--disable-gpu", "--disable-background-networking",
                     "--disable-component-update", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND"]:
            options.add_argument(flag)
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        cls.browser = cls.enterClassContext(webdriver.Chrome(service=service, options=options))

    def setUp(self):
        self.resize(*self.SIZE)
        self.use_scheme("light")

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})

    def use_scheme(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open(self, name, *flags, text=None):
        (self.folder / name).write_text(text or pinproof("examples", name))
        page = self.folder / "page.html"
        if (name, flags) not in PAGES:
            PAGES[name, flags] = pinproof("check", name, "--format", "html", *flags, cwd=self.folder)
        page.write_text(PAGES[name, flags])
        self.browser.get("about:blank")
        self.browser.get(page.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return " ".join(self.browser.find_element(By.CSS_SELECTOR, selector).text.split()).replace(" [", "[")

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def script(self, code):
        return self.browser.execute_script(code)

    def photograph(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.resize(self.SIZE[0], self.script("return document.body.scrollHeight"))
            self.browser.save_screenshot(str(Path(folder) / f"{name}-{self.SIZE[0]}.png"))
            self.resize(*self.SIZE)


class Page(Browser):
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
                self.assertIn("reporter held by", self.text("#state .changed + .changed"))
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
        for number in [0, 1]:
            self.assertRegex(lanes[number].get_attribute("textContent"), f"^carrier {number}.*pinned by request")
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
        self.script("""
            window.changes = 0;
            new MutationObserver((records) => { window.changes += records.length; })
                .observe(document.body, { subtree: true, childList: true, attributes: true });""")
        presses = 100
        self.press(Keys.LEFT * presses)
        self.assertRegex(self.text("#now"), r"Step 190\d of")
        self.assertLess(self.script("return window.changes"), 30 * presses)
        self.photograph("long")


class Desktop(Browser):
    def tearDown(self):
        self.assertLessEqual(*self.script("return [document.documentElement.scrollWidth, innerWidth]"))
        super().tearDown()

    def contents(self, selector):
        return [it.get_attribute("textContent") for it in self.all(selector)]

    def test_the_step_stays_in_view_at_sixteen_carriers(self):
        self.open("netflix.pin", "--carriers", "16", "--profile", "jdk21")
        self.photograph("sixteen")
        self.assertLess(len(self.all(".lane")), 10)
        self.assertIn("16 pinned", self.text("#lanes"))
        self.assertEqual(self.contents("#carriers li"), [f"{it} request[{it}]" for it in range(16)])
        rows = " ".join(self.contents("#state th, #state td"))
        self.assertTrue(rows.startswith("request[15] pinned"), rows)
        self.assertIn("15 × request pinned", rows)
        self.assertEqual(self.script(OUT_OF_VIEW), [])
        self.all("#fold")[0].click()
        self.assertGreater(len(self.all(".lane")), 48)
        self.assertEqual(self.script(OUT_OF_VIEW), [])

    def test_a_long_name_keeps_its_index(self):
        self.open("names.pin", text=LONG_NAMES)
        names = self.all(".lane .name")[-3:]
        for number, name in enumerate(names):
            index = name.find_elements(By.CSS_SELECTOR, "span")[1]
            self.assertEqual(index.text, f"[{number}]")
            self.assertLessEqual(index.rect["x"] + index.rect["width"], name.rect["x"] + name.rect["width"])
        self.photograph("names")

    def test_each_shape_says_what_sets_it_apart(self):
        self.open("netflix.pin", "--all")
        self.photograph("shapes")
        shapes = [tuple(it.get_attribute("textContent") for it in button.find_elements(By.CSS_SELECTOR, "span"))
                  for button in self.all("#findings button")]
        self.assertGreater(len(shapes), 5)
        self.assertEqual(len(set(shapes)), len(shapes))

    def test_a_sweep_is_a_grid_with_its_smallest_failure(self):
        pool = (Path(__file__).parents[3] / "docs/pool.pin").read_text()
        self.open("pool.pin", "--profile", "jdk21", "--sweep", "CLIENTS=1..4", "--sweep", "carriers=2..5", text=pool)
        self.photograph("sweep")
        self.assertEqual([len(self.all("#sweep tr")), len(self.all("#sweep button"))], [5, 16])
        self.assertIn("smallest that fails: CLIENTS = 1, carriers = 2", self.text("#sweep"))
        self.assertEqual(self.all(".smallest [aria-pressed=true]")[0].get_attribute("title"), "2 carriers, CLIENTS = 1")
        self.all("#sweep button")[1].click()
        self.assertIn("3 carriers, CLIENTS = 1 ✓ safe", self.text("#results"))

    def test_a_livelock_has_its_loop_marked_and_its_starved_thread_ready_throughout(self):
        self.open("busy-wait.pin")
        self.photograph("livelock")
        self.assertTrue(self.all("#lap")[0].is_displayed())
        self.assertIn("repeat", self.text(".span.lap"))
        self.press(Keys.LEFT)
        self.assertIn("needs a carrier to start", self.text("#state"))

    def test_the_graph_can_be_read(self):
        for name, text in [("philosophers", PHILOSOPHERS), ("wait-compensation-capped", None), ("netflix", None)]:
            with self.subTest(name):
                self.open(f"{name}.pin", text=text)
                self.photograph(f"graph-{name}")
                self.assertGreaterEqual(min(it.rect["height"] for it in self.all("#graph text")), 12)
                self.assertEqual(self.script(HIDDEN_IN_GRAPH), 0)

    def test_a_student_is_told_why_and_where_to_start(self):
        self.open("netflix.pin")
        self.all("#start")[0].click()
        self.assertIn("Step 1 of", self.text("#now"))
        _, jdk25, naive = self.all("#results button")
        jdk25.click()
        self.assertIn("request no longer keeps a carrier while it is blocked at span", self.text("#lesson"))
        naive.click()
        self.assertIn("naive is not a JDK", self.text("#lesson"))

    def test_a_link_keeps_the_shape_and_the_step(self):
        self.open("netflix.pin", "--all")
        self.all("#findings button")[2].click()
        self.press(Keys.HOME, Keys.RIGHT * 4)
        WebDriverWait(self.browser, 600).until(lambda it: it.current_url.endswith("finding=3&step=4"))
        link, now = self.browser.current_url, self.text("#now")
        self.browser.get("about:blank")
        self.browser.get(link)
        self.assertEqual(self.text("#now"), now)
        self.assertRegex(self.text("#findings [aria-pressed=true]"), r"^3\.")

    def test_findings_with_no_trace_have_their_places(self):
        (self.folder / "<b id=bold>.pin").write_text(MARKUP)
        self.open("netflix.pin", "<b id=bold>.pin")
        self.photograph("review")
        self.assertEqual(len(self.all("#results button")), 4)
        self.assertIn("request at `reporter.lock()` netflix.pin:9", self.text("#paths"))
        self.all("#results button")[2].click()
        self.assertIn("<b id=bold>.pin:3", self.text("#paths"))


class Phone(Desktop):
    SIZE = (390, 844)

    def test_the_step_stays_in_view_on_the_smallest_screen(self):
        self.resize(320, 700)
        self.open("netflix.pin")
        self.assertEqual(self.script(OUT_OF_VIEW), [])


if __name__ == "__main__":
    unittest.main()
