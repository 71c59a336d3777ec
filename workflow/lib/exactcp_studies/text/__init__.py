"""Do the default measures make as much of a column of text as TF-IDF features made by hand?"""
