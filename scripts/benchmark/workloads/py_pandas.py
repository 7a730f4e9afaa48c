"""Joins orders to customers, reports on each customer, and then ranks and sorts the orders."""

from typing import Any

import numpy as np
import pandas as pd

ORDERS, CUSTOMERS = 1_000_000, 2_000

random = np.random.default_rng(1)


def load() -> Any:
    customer = random.integers(CUSTOMERS, size=ORDERS)
    price = random.gamma(2, 10, size=ORDERS)
    count = random.integers(1, 9, size=ORDERS, dtype=np.int32)
    orders = pd.DataFrame({"customer": customer, "price": price, "count": count})
    customers = pd.DataFrame({"customer": range(CUSTOMERS), "region": np.arange(CUSTOMERS) % 7})
    return orders.merge(customers, on="customer")


def describe(orders: Any) -> float:
    large = orders[orders["price"] > orders["price"].median()]
    return float((large["price"] * large["count"]).sum())


table = load()
print(sum(describe(orders) for _, orders in table.groupby("customer")))
table["total"] = table["price"] * table["count"]
table["rank"] = table.groupby("region")["total"].rank()
table["mean"] = table["total"].rolling(100).mean()
running = table["total"].cumsum()
cheap = table[table["price"] < 15]
ordered = table.sort_values("total")
print(len(pd.concat([ordered, cheap])), running.iloc[-1])
