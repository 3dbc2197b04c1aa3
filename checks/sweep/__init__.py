"""Seeded awkward problems over every formulation, each judged against clarabel."""
