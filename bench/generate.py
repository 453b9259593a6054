"""Seeded records for the benchmarks. Their times cover three hours, and 1% of them come late."""

import json
import time
import uuid
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, TypeVar

T = TypeVar("T")

START_SECONDS = 1_725_876_000  # 2024-09-09 10:00:00 UTC
SPAN_SECONDS = 3 * 3600
SENSORS = [f"sensor_{number:02}" for number in range(40)]

_ODD_TEXT = [
    "한정판 운동화",
    "crème brûlée",
    "大阪",
    "🎁 gift",
    "часы",
    '15" case',
    "c:\\d",
    "a\nb",
]


def _seconds(random: Random, count: int) -> Iterator[int]:
    for number in range(count):
        late = random.randrange(1, 3600) if random.random() < 0.01 else 0
        yield max(0, number * SPAN_SECONDS // count - late)


def _clock(pattern: str) -> list[str]:
    return [time.strftime(pattern, time.gmtime(START_SECONDS + s)) for s in range(SPAN_SECONDS)]


def _words(random: Random, count: int, syllables: range) -> list[str]:
    parts = [first + second for first in "bdfghklmnprstvz" for second in "aeiou"]
    return ["".join(random.choices(parts, k=random.choice(syllables))) for _ in range(count)]


def _popular(random: Random, choices: Sequence[T]) -> T:
    return choices[int(random.random() ** 3 * len(choices))]


def small(count: int) -> Iterator[str]:
    """Four short strings, 82 bytes."""
    random, clock = Random(1), _clock("%Y%m%d%H%M%S")
    names = random.choices(_words(random, 14_000, range(4, 6)), k=count)
    cities = random.choices(_words(random, 16, range(3, 5)), range(16, 0, -1), k=count)
    for number, second in enumerate(_seconds(random, count)):
        who = f'"id":"{number}","name":"{names[number]}","city":"{cities[number]}"'
        yield f'{{{who},"event_time":"{clock[second]}"}}'


def wide(count: int) -> Iterator[str]:
    """Clicks in a shop, 1 KB, with nested objects and arrays. One in ten has \\u escapes."""
    random, clock = Random(2), _clock("%Y-%m-%dT%H:%M:%S")
    words = _words(random, 5000, range(2, 5))

    def phrase(length: int, odd_share: float) -> str:
        odd = [random.choice(_ODD_TEXT)] if random.random() < odd_share else []
        return " ".join([_popular(random, words) for _ in range(length)] + odd)

    def new_id() -> str:
        return str(uuid.UUID(int=random.getrandbits(128), version=4))

    systems = ["Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "Linux; Android 15; Pixel 9 Pro"]
    agents = [
        f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) "
        f"Chrome/{version}.0.{random.randrange(6000, 7000)}.100 Safari/537.36"
        for version in range(100, 127)
        for system in systems
    ]
    categories = [f"{random.choice(words)}/{random.choice(words)}" for _ in range(200)]
    products: list[dict[str, Any]] = [
        {
            "sku": f"SKU-{random.getrandbits(32):08X}",
            "name": phrase(2, 0.2),
            "category": random.choice(categories),
            "price": random.randrange(100, 100_000) / 100,
        }
        for _ in range(20_000)
    ]

    def new_visit() -> tuple[int, str, dict[str, Any]]:
        locale = _popular(random, ["en-US", "ko-KR", "pt-BR", "es-MX", "it-IT"])
        width, height = _popular(random, [(1920, 1080), (393, 852), (1536, 864), (360, 800)])
        place = {"country": locale[3:], "city": _popular(random, words[:16])}
        point = {"lat": round(random.uniform(30, 60), 5), "lon": round(random.uniform(100, 140), 5)}
        context = {
            "ip": ".".join(map(str, random.randbytes(4))),
            "user_agent": _popular(random, agents),
            "locale": locale,
            "screen_w": width,
            "screen_h": height,
            "geo": place | point,
        }
        return random.randrange(5_000_000), new_id(), context

    visits = [new_visit() for _ in range(5000)]
    kinds = ["page_view", "click", "scroll", "search", "add_to_cart", "checkout", "purchase"]
    plain, escaping = (
        json.JSONEncoder(ensure_ascii=escapes, separators=(",", ":")) for escapes in (False, True)
    )
    for second in _seconds(random, count):
        slot = random.randrange(len(visits))
        if random.random() < 0.1:
            visits[slot] = new_visit()
        user, session, context = visits[slot]
        items = [
            _popular(random, products) | {"qty": _popular(random, range(1, 6))}
            for _ in range(random.randint(1, 4))
        ]
        page = f"https://shop.example.com/{items[0]['category']}/{items[0]['sku']}"
        search = "https://www.example.org/search?q=" + phrase(2, 0).replace(" ", "+")
        click = {
            "event_id": new_id(),
            "event_type": _popular(random, kinds),
            "event_time": f"{clock[second]}.{random.randrange(1000):03}Z",
            "user_id": user,
            "session_id": session,
            "url": f"{page}?utm_source={phrase(1, 0)}&cid={random.randbytes(8).hex()}",
            "referrer": search if random.random() < 0.75 else None,
            "title": phrase(4, 0.3),
            "context": context,
            "items": items,
            "tags": phrase(random.randrange(5), 0).split(),
            "duration_ms": int(random.expovariate(0.00025)),
            "value": round(sum(item["price"] * item["qty"] for item in items), 2),
            "logged_in": random.random() < 0.6,
        }
        yield (escaping if random.random() < 0.1 else plain).encode(click)


def sparse(count: int) -> Iterator[str]:
    """Ten of forty readings, in any order, with all their digits and with blanks between them."""
    random = Random(3)
    for second in _seconds(random, count):
        members: list[tuple[str, Any]] = [
            ("at", (START_SECONDS + second) * 1000 + random.randrange(1000)),
            ("device", f"device-{random.randrange(3000)}"),
            ("undeclared", {"hops": [random.randrange(99) for _ in range(3)]}),
            *((name, random.gauss(0, 100)) for name in random.sample(SENSORS, 10)),
        ]
        random.shuffle(members)
        yield json.dumps(dict(members))


def logs(count: int) -> Iterator[str]:
    """Lines of services' logs. Fields come and go, and one in twelve carries a stack trace."""
    random, clock = Random(4), _clock("%Y-%m-%dT%H:%M:%S")
    words = _words(random, 2000, range(1, 5))
    classes = ["com.example." + ".".join(random.choices(words, k=3)) for _ in range(300)]
    for second in _seconds(random, count):
        has_failed = random.randrange(12) == 0
        line: dict[str, Any] = {
            "level": "ERROR" if has_failed else _popular(random, ["INFO", "DEBUG", "WARN"]),
            "logged_at": f"{clock[second]}.{random.randrange(1000):03}Z",
            "logger": _popular(random, classes),
            "message": " ".join(_popular(random, words) for _ in range(random.randrange(3, 30))),
            "host": f"ip-10-0-{random.randrange(8)}-{random.randrange(40)}",
        }
        if random.random() < 0.6:
            line["trace_id"] = random.randbytes(16).hex()
            line["http"] = {
                "path": "/" + "/".join(_popular(random, words) for _ in range(3)),
                "status": 500 if has_failed else _popular(random, [200, 204, 304, 404]),
                "millis": round(random.expovariate(0.02), 3),
            }
        if has_failed:
            frames = (_popular(random, classes) for _ in range(random.randrange(5, 40)))
            line["stack"] = "".join(f"\n\tat {name}(Main.java:{len(name)})" for name in frames)
        yield json.dumps(line, separators=(",", ":"))
