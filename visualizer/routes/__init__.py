"""The API under `/api`, with a module for each page."""

from visualizer.routes import (
    beliefs,
    cameras,
    drawing,
    entities,
    evidence,
    find,
    funnel,
    incidents,
    overview,
    questions,
    search,
    timeline,
)

_WATCH = cameras, drawing, evidence, find, funnel, incidents, overview, questions, timeline
_MEMORY = beliefs, entities, search
ROUTERS = [module.router for module in (*_WATCH, *_MEMORY)]
