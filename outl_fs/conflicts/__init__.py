"""Conflict copies: judging them, and settling them under a backup."""
