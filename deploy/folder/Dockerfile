FROM logitd
COPY models /models
ENV LOGITD_MODELS=/models
