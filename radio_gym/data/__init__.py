"""Readers for measured channels, traces and harvester curves."""
