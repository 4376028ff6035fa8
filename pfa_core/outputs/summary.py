"""A survey in plain words, for the terminal and the report."""

from typing import Any

from pfa_core.base.survey import Survey

_SCALES = {"db": "dB", "8bit": "8-bit grey"}


def _read(scene: dict[str, Any]) -> str:
    size = f"{scene['width']:,} x {scene['height']:,} px"
    if spacing := scene["spacing_m"]:
        size += " at " + " x ".join(dict.fromkeys(f"{metres:.3g}" for metres in spacing)) + " m"
    place = f"placed by {scene['georeferencing']}" if scene["georeferencing"] else "no georeferencing"
    time = [scene["time"]] if scene["time"] else []
    return ", ".join([size, f"{scene['band']} as {_SCALES.get(scene['scale'], scene['scale'])}", place, *time])


def _searched(searched: dict[str, Any]) -> str:
    if searched["reason"]:
        return f"NOTHING WAS SEARCHED: {searched['reason']}"
    area = "" if searched["km2"] is None else f"{searched['km2']:,.{0 if searched['km2'] > 20 else 2}f} km², "
    names = {"land_share": "masked as land", "fill_share": "fill", "outside_aoi_share": "outside the area of interest"}
    rest = [f"{searched[key]:.1%} {name}" for key, name in names.items() if searched[key]]
    return "; ".join([f"{area}{searched['share']:.1%} of the scene", *rest])


def summarise(survey: Survey) -> dict[str, str]:
    provenance = survey.provenance
    return {
        "Scene": provenance["scene"]["name"],
        "Read": _read(provenance["scene"]),
        "Searched": _searched(provenance["searched"]),
        "Model": f"{provenance['model']['name']} ({provenance['model']['weights']}), "
        f"confidence {provenance['settings']['conf']:g} or more",
    }
