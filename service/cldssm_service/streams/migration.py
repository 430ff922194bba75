"""Records of earlier formats, as the fields of a present one. The library migrates the states as it reads them."""

from typing import Any

Fields = dict[str, Any]

BEFORE_ALL = -(2**63)  # lies before every key
_REGIONS = {"GB": "GB-ENG", "UK": "GB-ENG"}  # format 1 took these countries without a region


def record_from_format_1(old: Fields) -> Fields:
    """Format 1 knew neither lineage nor requests, so versions follow their numbers and each task is a request."""
    country = old["settings"].get("country")
    made = {job["number"]: job for job in old["jobs"]}
    kept = [_version(version["version"], version["task"], version["state"], made) for version in old["versions"]]
    lineage = [version for version in kept if version["number"] <= old["model_version"]]
    later = kept[len(lineage) :]
    if old["state"] is not None and old["state"] not in [version["state"] for version in lineage]:
        passed = [n for n, job in made.items() if job["parked"] or (job["status"] == "done" and not job["discarded"])]
        present = _version(old["model_version"], max(passed, default=0), old["state"], made)
        lineage.append(present | {"ready": old["ready"]})
    versions = _chained([*lineage, *later])
    jobs = [_job(job, versions, len(lineage)) for job in old["jobs"]]
    return {key: old[key] for key in ("epoch", "open_name", "tasks_closed", "controls", "faults")} | {
        "settings": old["settings"] | {"country": _REGIONS.get(country, country)},
        "other_rows": old["removed_rows"],
        "lineage": [{}, *versions[: len(lineage)]],
        "undone": versions[len(lineage) :],
        "last_id": len(versions),
        "last_number": max((version["number"] for version in versions), default=0),
        "jobs": jobs,
    }


def _version(number: int, task: int, state: str, jobs: dict[int, Fields]) -> Fields:
    job = jobs.get(task, {"first": BEFORE_ALL + 1, "through": BEFORE_ALL, "timed": False})
    place = {"through": job["through"], "timed": job["timed"], "undo": (job["first"] - 1, job["through"])}
    return {"number": number, "task": task, "state": state, "ready": True} | place


def _job(job: Fields, versions: list[Fields], present_id: int) -> Fields:
    holding = [version for version in versions if version["task"] >= job["number"]]
    is_learned = holding and job["status"] == "done" and not job["discarded"]
    learned_in = min(holding, key=lambda version: (version["task"], -version["id"]))["id"] if is_learned else None
    undone = learned_in is not None and learned_in > present_id
    return job | {"undo": (job["first"] - 1, job["through"]), "learned_in": learned_in, "undone": undone}


def _chained(versions: list[Fields]) -> list[Fields]:
    """Each goes back to the one before. Only the first model that a stream learned goes back to the empty one."""
    chain = [version | {"id": place + 1, "back": place} for place, version in enumerate(versions)]
    if chain and chain[0]["number"] > 1:
        chain[0]["back"] = -1
    return chain
