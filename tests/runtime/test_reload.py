import signal

from tests.runtime.piped import CAME, Piped, receiver, write_config
from tests.support import MIDDLE, actor

STANDING = [actor((0, 0.5), (99, 0.5))]


def test_sighup_takes_a_good_config_and_keeps_running_on_a_bad_one(tmp_path):
    write_config(tmp_path)
    with Piped(tmp_path) as watch, receiver() as (url, bodies):
        watch.feed(STANDING, 0, 5)
        assert watch.incident()["goal"] == "came"

        write_config(tmp_path, {"came": {"when": "enters", "zone": "midle"}})
        watch.process.send_signal(signal.SIGHUP)
        assert "Did you mean 'middle'" in watch.logs("not reloaded")
        watch.feed(STANDING, 5, 10)

        write_config(tmp_path, CAME | {"stayed": {"when": "dwells", "for": 10}}, notify=[{"webhook": url}])
        watch.process.send_signal(signal.SIGHUP)
        watch.logs("reloaded the config")
        watch.feed(STANDING, 10, 30)
        assert [(i["goal"], i["subject"]) for i in watch.finish()] == [("stayed", "person-1")]
        assert bodies.get(timeout=30)["data"]["goal"] == "stayed"


def test_a_reload_that_changes_ignore_takes_effect_on_a_stream_that_cannot_be_reopened(tmp_path):
    write_config(tmp_path)
    with Piped(tmp_path) as watch:
        watch.feed(STANDING, 0, 5)
        assert watch.incident()["goal"] == "came"
        write_config(
            tmp_path, cameras={"cam": {"source": "-", "zones": {"middle": MIDDLE}, "ignore": [MIDDLE]}}
        )
        watch.process.send_signal(signal.SIGHUP)
        watch.logs("reloaded the config")
        watch.feed([*STANDING, actor((5, 0.1), (15, 0.9), y=0.3)], 5, 20)
        assert watch.finish() == []
