import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, matthews_corrcoef

from genotok.tasks.types.classification import Classification
from genotok.tasks.types.next_kmer import NextKmer


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd")), min_size=1))
def test_the_scores_that_are_resampled_match_scikit_learn(pairs):
    labels, predicted = np.array(pairs, object).T
    coded = Classification.coded(labels, predicted)
    assert Classification.score(*coded) == pytest.approx(matthews_corrcoef(labels, predicted))
    assert NextKmer.score(*coded) == pytest.approx(accuracy_score(labels, predicted))
    each = [matthews_corrcoef(labels == name, predicted == name) for name in {*labels}]
    scores = Classification.scores(pd.DataFrame({"label": labels, "predicted": predicted}))
    assert scores["macro_mcc"] == pytest.approx(np.mean(each))
