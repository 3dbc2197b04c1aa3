"""Files that other SVM software reads and writes: svmlight data, LIBSVM models and ranges."""
