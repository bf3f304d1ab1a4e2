import signal

from tests.runtime.piped import CAME, Piped, receiver, write_config
from tests.support import actor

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
