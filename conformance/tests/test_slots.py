import threading

from harness_tck.engine.slots import Slots


def test_a_returning_scenario_goes_on_at_once_and_new_ones_wait_for_both():
    slots, began = Slots(1), threading.Event()
    slots.acquire()
    slots.acquire(at_once=True)
    newcomer = threading.Thread(target=lambda: (slots.acquire(), began.set()), daemon=True)
    newcomer.start()
    slots.release()
    assert not began.wait(0.05)
    slots.release()
    assert began.wait(60)
