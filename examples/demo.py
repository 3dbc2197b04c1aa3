"""Read handwritten digits with widemargin's SVC and with scikit-learn's, side by side."""

import time

import numpy as np
import sklearn.svm
from scipy.ndimage import shift
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import widemargin


def with_shifted_copies(images, labels):
    """Add each image moved by one pixel in all eight directions."""
    moves = [(0, down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    copies = np.concatenate([shift(images, move, order=0) for move in moves])
    return copies.reshape(len(copies), -1), np.tile(labels, len(moves))


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def main():
    digits = load_digits()
    train, test, y, y_test = train_test_split(digits.images / 16, digits.target, random_state=0)
    X, y = with_shifted_copies(train, y)
    X_test, y_test = with_shifted_copies(test, y_test)
    print(f"Digits and their one-pixel shifts: {len(X):,} to learn from, {len(X_test):,} to read\n")

    ours, theirs = widemargin.SVC(C=10), sklearn.svm.SVC(C=10)
    print(f"{'SVC(C=10)':<14}{'fit':>10}{'predict':>10}{'accuracy':>10}")
    for name, model in (("widemargin", ours), ("scikit-learn", theirs)):
        _, fitting = timed(model.fit, X, y)
        labels, predicting = timed(model.predict, X_test)
        print(f"{name:<14}{fitting:>8.3f} s{predicting:>8.3f} s{np.mean(labels == y_test):>10.2%}")
    print(f"\n{ours.certificate_}")


if __name__ == "__main__":
    main()
