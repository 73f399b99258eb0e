"""Writes five made-up tables to the current folder: wages.csv, demand.csv and so on."""

import csv
import random
from collections.abc import Iterator
from datetime import date, timedelta
from math import cos, exp, log, pi
from pathlib import Path

Row = dict[str, object]
rng = random.Random(1)


def wages() -> Iterator[Row]:
    """A year of education adds 8%."""
    cultures = [rng.gauss(0, 0.15) for _ in range(60)]
    for _ in range(1500):
        firm, education, experience = rng.randrange(60), rng.randint(8, 20), rng.randint(0, 45)
        region = rng.choice(["east", "north", "south"])
        mean = 1.3 + 0.08 * education + 0.7 * (1 - exp(-experience / 8)) - 0.1 * (region == "south")
        wage = exp(mean + cultures[firm] + rng.gauss(0, 0.025 * education))
        yield {
            "wage": round(wage, 2),
            "education": education,
            "experience": experience,
            "region": region,
            "firm": firm,
            "manager": "yes" if log(wage) + rng.gauss(0, 0.5) > 3.5 else "no",
        }


def demand() -> Iterator[Row]:
    """A workday adds 30, and each day's error carries over to the next."""
    error = 0.0
    for number in range(730):
        day = date(2024, 1, 1) + timedelta(number)
        temperature = 17 - 9 * cos(2 * pi * number / 365) + rng.gauss(0, 4)
        error, workday = 0.6 * error + rng.gauss(0, 4), day.weekday() < 5
        load = 180 + 30 * workday + 0.2 * (temperature - 18) ** 2 + error
        yield {
            "date": day,
            "demand": round(load, 1),
            "temperature": round(temperature, 1),
            "workday": workday,
        }


def houses() -> Iterator[Row]:
    """Prices rise with the area to the power 0.8, and towards two centres."""
    for _ in range(3000):
        lon, lat, area = rng.uniform(4, 5), rng.uniform(51, 52), rng.randint(40, 200)
        town = 0.8 * exp(-((lon - 4.3) ** 2 + (lat - 51.7) ** 2) / 0.04)
        harbour = 0.4 * exp(-((lon - 4.8) ** 2 + (lat - 51.2) ** 2) / 0.02)
        price = exp(8.8 + 0.8 * log(area) + town + harbour + rng.gauss(0, 0.15))
        yield {"price": round(price), "area": area, "lon": round(lon, 4), "lat": round(lat, 4)}


def rides() -> Iterator[Row]:
    """Rain halves the hires. There are two rush hours, and warmth counts most in the afternoon."""
    for number in range(24 * 120):
        day, hour = divmod(number, 24)
        temp, rain = 8 + day / 8 + rng.gauss(0, 4), rng.random() < 0.15
        rush = exp(-((hour - 8) ** 2) / 3) + exp(-((hour - 17) ** 2) / 5)
        afternoon = cos(2 * pi * (hour - 15) / 24)
        warmth = (0.04 + 0.02 * afternoon) * (min(temp, 24) - 15)
        mean = exp(4 + afternoon + rush + warmth - 0.3 * (day % 7 > 4)) / (1 + rain)
        yield {
            "rides": round(rng.gammavariate(12, mean / 12)),
            "hour": hour,
            "weekday": day % 7,
            "temp": round(temp, 1),
            "rain": rain,
        }


def firms() -> Iterator[Row]:
    """Training adds 0.3. Able firms train more, and so do firms in a good year; grants are lots."""
    booms = [rng.gauss(0, 0.2) for _ in range(10)]
    for firm in range(300):
        ability, shock = rng.gauss(0, 0.5), 0.0
        for year, boom in enumerate(booms, 2015):
            shock, grant = 0.6 * shock + rng.gauss(0, 0.2), int(rng.random() < 0.4)
            training = 3 + grant + ability + shock + rng.gauss(0, 0.3)
            staff = round(exp(3.5 + ability + rng.gauss(0, 0.5))) + 1
            output = 0.3 * training + 2 * staff / (staff + 30) + ability + boom + shock
            yield {
                "firm": firm,
                "year": year,
                "output": round(exp(output), 3),
                "training": round(training, 3),
                "grant": grant,
                "staff": staff,
            }


for table in (wages, demand, houses, rides, firms):
    rows = list(table())
    with Path(f"{table.__name__}.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
