"""The terms that a reproduction's page explains."""

ON_EVERY_PAGE = ("UCI", "Accuracy", "Seed")
TERMS = {
    "UCI": "The Machine Learning Repository of the University of California, Irvine. Its heart disease records are of "
    "920 patients at four hospitals in the 1980s, and many public tables are copies of them.",
    "Accuracy": "The share of test patients who are called rightly, with a probability of 0.5 or more called positive.",
    "Seed": "One random split of the patients. Several show how much a figure depends on the split.",
    "Soft vote": "The mean of several models' probabilities.",
    "Hard vote": "The call that most of several models make.",
    "Zero-shot": "A language model judges a patient with no solved examples.",
    "Few-shot": "A language model judges a patient after some solved examples.",
    "Arbiter": "A language model that sees the vote and another model's advice, and gives the final answer.",
    "Ablation": "A comparison of the whole system with each of its parts.",
    "BRFSS": "The Behavioral Risk Factor Surveillance System, a telephone survey in the United States.",
    "CNN": "A convolutional neural network.",
    "LSTM, GRU": "Two kinds of recurrent neural network.",
    "KNN": "The outcome of the most similar training patients, or k-nearest neighbours.",
    "MLP": "A plain neural network, or multilayer perceptron.",
    "SVM": "A support vector machine.",
}
