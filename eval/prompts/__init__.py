"""Prompts as people type them, put to real stores: what is the agent told?"""
