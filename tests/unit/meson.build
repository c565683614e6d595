# One program for each subject.
