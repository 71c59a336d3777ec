"""Whose sets are smallest on real tables: exact full CP with no settings, or the best of MAPIE's methods?"""
