"""Times a matrix product on MI300X for several tiles, with one Dask task for each.

With the address of a scheduler as its argument it uses that cluster, and else two local processes.
"""

import itertools
import sys

import trial
import wavesim
from dask.distributed import Client


def main() -> None:
    device, tiles = wavesim.Device("mi300x"), list(itertools.product([32, 128], [32, 64]))
    # A session belongs to its whole process, so each worker has one thread.
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(sys.argv[1]) if len(sys.argv) > 1 else Client(**local) as client:
        client.upload_file(trial.__file__)
        times = client.gather([client.submit(trial.microseconds, device, *tile) for tile in tiles])
    for time, (tile, depth) in sorted(zip(times, tiles, strict=True)):
        print(f"{time:7.1f} µs  TILE={tile} DEPTH={depth}")


if __name__ == "__main__":
    main()
