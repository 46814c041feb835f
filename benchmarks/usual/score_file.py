"""The usual way to score a file. Usage: score_file.py MODEL FILE OUT"""

import sys

import joblib
import pandas as pd

model, codes = joblib.load(sys.argv[1])
table = pd.read_csv(sys.argv[2])
numbers = pd.DataFrame({name: table[name].map(words) if words else table[name] for name, words in codes.items()})
table["probability"] = model.predict_proba(numbers.to_numpy(float))[:, 1]
table.to_csv(sys.argv[3], index=False)
