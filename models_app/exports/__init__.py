"""The Export step: layouts for values, exports of models, and the page about batch runs."""
