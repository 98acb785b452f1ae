"""PCA, morphable face and aging models, the colour appearance model and age estimators."""
