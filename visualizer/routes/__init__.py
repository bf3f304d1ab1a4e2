"""The API under `/api`, with a module for each page."""

from visualizer.routes import (
    beliefs,
    cameras,
    claims,
    counts,
    doctor,
    drawing,
    entities,
    evidence,
    find,
    funnel,
    incidents,
    modes,
    overview,
    questions,
    report,
    search,
    setup,
    timeline,
    visits,
)

_WATCH = cameras, counts, drawing, evidence, find, funnel, incidents, overview, questions, timeline, visits
_MEMORY = beliefs, claims, entities, search
ROUTERS = [module.router for module in (*_WATCH, *_MEMORY, modes, report, doctor, setup)]
