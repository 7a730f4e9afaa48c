"""pool.py METHOD: spreads work over two processes that are started by that method."""

import json
import multiprocessing
import sys


def work(count):
    return len(json.dumps([{"n": n} for n in range(count)]))


if __name__ == "__main__":
    pool = multiprocessing.get_context(sys.argv[1]).Pool(2)
    print(sum(pool.map(work, [7000] * 8)))
    pool.close()
    pool.join()
