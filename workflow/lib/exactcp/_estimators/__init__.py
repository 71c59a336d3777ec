"""The scikit-learn estimators: input checks and outputs, around the models that measures make."""
