"""A small service whose trace has something of every sort."""

import pytest

import tracegen as t

SHOP, FRONT, WORKER, HOG = 10, 11, 12, 30
REQUEST = 2**63 + 5
TABLE = 0x7F00_1234_5678


def shop():
    """In 20 us, "front" queues a request for "worker", which waits for a CPU and a lock that "hog"
    holds, and then for a disk, before it answers through a pipe.
    """
    trace = t.Trace(cpus=2, end=20_000)
    trace.cgroup(7, "/shop.service")
    trace.idle_state(2, "C6")
    trace.thread(SHOP, "shop", call=t.FUTEX)
    trace.thread(FRONT, "front", cpu=0, pid=SHOP, cgroup=7, ns=(2, 1, 99))
    trace.thread(WORKER, "worker", call=t.READ, pid=SHOP, cgroup=7, ns=(3, 1, 99))
    trace.thread(HOG, "hog", cpu=1, pid=SHOP)

    cpu = trace.cpu(0).frequency(100, 0, 1000).mark(400, "serve")
    cpu.request(600, t.BEGIN, REQUEST, "GET").request(1500, t.ENQUEUE, REQUEST, "jobs")
    cpu.counts(1600).call(1600, t.WRITE, arg=4).counts(1800, 300, 400, 1).wakeup(1800, WORKER)
    cpu.counts(2000, 700, 100, 3).ret(2000, 1).counts(2500, 1000, 1500)
    cpu.call(2500, t.READ, arg=3).schedule(2600, 2700, 2800, 0, blocked=True, awaits=t.PIPE)
    cpu.idle(3000, 2).frequency(10_000, 0, 4000).idle_exit(10_900)
    cpu.irq(11_000).handler(11_100, 11_300, 4).irq_exit(11_400)
    cpu.idle(11_500, 1).idle_exit(16_300).schedule(16_400, 16_500, 16_600, FRONT).ret(17_000, 42)
    cpu.mark(18_000, "/serve").steal(19_500, 1000)

    cpu = trace.cpu(1).lock(1000, t.ACQUIRE, TABLE, name="table")
    cpu.schedule(3900, 4000, 4100, WORKER).ret(4300, 1).request(4500, t.DEQUEUE, REQUEST, "jobs")
    cpu.lock(5000, t.WAIT, TABLE, HOG, "table").call(5100, t.FUTEX)
    cpu.schedule(5200, 5300, 5400, HOG, blocked=True)
    cpu.lock(7000, t.RELEASE, TABLE, name="table").call(7100, t.FUTEX).wakeup(7200, WORKER)
    cpu.schedule(7300, 7400, 7500, WORKER, blocked=True).ret(7600)
    cpu.lock(7700, t.ACQUIRE, TABLE, name="table").trap(8000).reclaim(8200).reclaim_exit(8700)
    cpu.compaction(8700).compaction_exit(9200)
    cpu.schedule(9300, 9400, 9500, 0, blocked=True, flags=t.IOWAIT)
    cpu.irq(13_800).word(13_900, 0x223, 4).wakeup(14_000, WORKER, level=2).word(14_100, 0x224, 4)
    cpu.irq_exit(14_150).schedule(14_200, 14_300, 14_400, WORKER).trap_exit(15_000, major=True)
    cpu.lock(15_200, t.RELEASE, TABLE, name="table").request(15_500, t.END_REQUEST, REQUEST)
    cpu.call(15_800, t.WRITE).wakeup(16_000, FRONT).ret(16_200, 42)
    cpu.throttle(17_000, 1, 7).schedule(17_100, 17_200, 17_300, 0).unthrottle(18_800, 1, 7)
    cpu.schedule(19_400, 19_500, 19_600, WORKER)
    return trace


@pytest.fixture(name="page")
def shop_page(driver, open_trace):
    """In a window that has room for all its rows above an open tab."""
    size = {"width": 1400, "height": 1150, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    try:
        yield open_trace(shop())
    finally:
        driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
