"""The classes that follow scikit-learn's estimator protocol."""
