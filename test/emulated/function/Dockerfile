FROM busybox:latest
COPY serve.sh /serve.sh
COPY answer.sh /www/cgi-bin/index.cgi
COPY answer.sh /www/_/health
ARG VERSION
ENV VERSION=$VERSION
CMD ["sh", "/serve.sh"]
