# Two replicas of the service on your PostgreSQL, over HTTPS. deploy/README.md has the two secrets that they need.
apiVersion: v1
kind: ServiceAccount
metadata:
  # To push to MSK, give this account an IAM role (EKS Pod Identity or IRSA).
  name: kafconf
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kafconf
  labels:
    app.kubernetes.io/name: kafconf
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kafconf
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kafconf
    spec:
      serviceAccountName: kafconf
      # Otherwise the Service below would fill the environment with KAFCONF_* variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kafconf
      containers:
        - name: kafconf
          # Build deploy/Containerfile, push it to your registry and name it here.
          image: registry.example.com/kafconf:0.1.1
          args:
            - serve
            - --listen=0.0.0.0:7460
            - --data-dir=/var/lib/kafconf/data
            - --key-file=/etc/kafconf/key/key
            - --tls-cert=/etc/kafconf/tls/tls.crt
            - --tls-key=/etc/kafconf/tls/tls.key
          env:
            - name: KAFCONF_LOG_FORMAT
              value: json
            - name: KAFCONF_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: kafconf, key: database-url }
            - name: KAFCONF_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: kafconf, key: admin-token }
          ports:
            - name: https
              containerPort: 7460
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /var/lib/kafconf }
            - { name: tmp, mountPath: /tmp }
            - { name: key, mountPath: /etc/kafconf/key, readOnly: true }
            - { name: tls, mountPath: /etc/kafconf/tls, readOnly: true }
      volumes:
        - name: data
          emptyDir: {}
        # Backups and restores are spooled here.
        - name: tmp
          emptyDir: {}
        - name: key
          secret:
            secretName: kafconf
            defaultMode: 288 # 0440
            items:
              - { key: key, path: key }
        - name: tls
          secret:
            secretName: kafconf-tls
            defaultMode: 288 # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: kafconf
  labels:
    app.kubernetes.io/name: kafconf
spec:
  selector:
    app.kubernetes.io/name: kafconf
  ports:
    - name: https
      port: 443
      targetPort: https
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kafconf
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kafconf
