from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.formats.folding import MOST_NODES, Templates, learn_templates, template_by_shape, values_of

WORDS = ["".join(letters) for letters in product("klmnop", repeat=4)]


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("/orders/17/lines/3.json", "/orders/{id}/lines/{id2}.json"),
        ("/files/73f7ba8e-0445-4656-9e3a-5db5154ed512/", "/files/{id}/"),
        ("/commit/9fceb02", "/commit/{id}"),
        ("/customers/cus_N4fr9Feu7Yb2ik", "/customers/{id}"),
        ("/reports/2024-12-25", "/reports/{date}"),
        ("/users/jane%40mail.org", "/users/{email}"),
        ("/call/+1-415-867-5309", "/call/{id}"),
        ("/api/v2/oauth2/base64/sha256sums/facade", "/api/v2/oauth2/base64/sha256sums/facade"),
    ],
)
def test_a_value_is_known_by_its_shape(path, template):
    assert learn_templates([path]) == {template: 1}
    assert template_by_shape(path) == template


def test_many_slugs_fold_and_the_routes_beside_them_stay():
    paths = [f"/products/{word}-hat{tail}" for word in WORDS[:50] for tail in ("", "/reviews")]
    paths += ["/products/red-hat"] * 500 + ["/products/featured", "/users/me"] + [f"/users/{word}" for word in WORDS]
    Random(0).shuffle(paths)
    assert learn_templates(paths) == {
        "/products/{name}": 550,
        "/products/{name}/reviews": 50,
        "/products/featured": 1,
        "/users/me": 1,
        "/users/{name}": len(WORDS),
    }


def test_a_wide_api_keeps_its_routes():
    paths = [f"/api/v1/{word}" for word in WORDS[:60]] + [f"/{word}-page" for word in WORDS[:20]]
    assert set(learn_templates(paths)) == set(paths)


def test_sections_stay_beside_user_names_at_the_root():
    paths = [path for number, word in enumerate(WORDS) for path in (f"/{word}", f"/orders/{number}")]
    assert set(learn_templates(paths)) == {"/{name}", "/orders/{id}"}


def test_paths_that_never_fold_stop_at_a_bound():
    paths = ("/" + "/".join(parts) for parts in product(WORDS[:6], repeat=6))
    assert MOST_NODES / 2 < len(learn_templates(paths)) <= MOST_NODES


def test_a_path_finds_its_template_and_values():
    templates = Templates(["/orders/{id}", "/orders/{id}.json", "/orders/new", "/"])
    found = [templates.match(path) for path in ("/orders/x", "/orders/7.json", "/orders/new", "/", "/orders/", "/x")]
    assert found == ["/orders/{id}", "/orders/{id}.json", "/orders/new", "/", None, None]
    assert values_of("/a/{id}/{id2}.json", "/a/x%20y/7.json") == {"id": "x%20y", "id2": "7"}


@given(st.randoms(use_true_random=True), st.integers(1, 400))
def test_every_learned_path_is_matched_to_the_template_that_counted_it(random, count):
    segments = [*WORDS[:30], *(f"{word}-x" for word in WORDS[:15]), "", "7", "8.json", "a-b.json", "new", "api"]
    paths = ["/a/" + "/".join(random.choices(segments, k=random.randint(1, 3))) for _ in range(count)]
    learned = learn_templates(paths)
    templates = Templates(learned)
    assert sorted(map(templates.match, paths)) == sorted(learned.elements())
