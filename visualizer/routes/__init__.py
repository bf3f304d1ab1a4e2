"""The API under `/api`, in a module for each page."""

from visualizer.routes import cameras, drawing, evidence, funnel, incidents, overview, questions, timeline

ROUTERS = [
    module.router for module in (cameras, drawing, evidence, funnel, incidents, overview, questions, timeline)
]
