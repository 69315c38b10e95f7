AWSTemplateFormatVersion: "2010-09-09"
Description: The instance profiles that usm's cluster.yaml names. See docs/deploy.md.

Parameters:
  Bucket:
    Type: String
    Default: ""
    Description: The S3 bucket that all nodes may read and write. Leave it empty to use EFS alone.

Conditions:
  HasBucket:
    Fn::Not: [{Fn::Equals: [{Ref: Bucket}, ""]}]

Resources:
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}
      ManagedPolicyArns:
        - Fn::Sub: arn:${AWS::Partition}:iam::aws:policy/AmazonEC2FullAccess  # as Ray's own role has
      Policies:
        # Ray's own role lacks this, so it cannot launch a worker that has a profile.
        - PolicyName: launch-workers
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: "iam:PassRole", Resource: {Fn::GetAtt: [WorkerRole, Arn]}}

  BucketAccess:
    Type: AWS::IAM::Policy
    Condition: HasBucket
    Properties:
      PolicyName: use-bucket
      Roles: [{Ref: HeadRole}, {Ref: WorkerRole}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["s3:ListBucket", "s3:GetBucketLocation"]
            Resource: {Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}"}
          - Effect: Allow
            Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
            Resource: {Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}/*"}

  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: usm-head, Roles: [{Ref: HeadRole}]}

  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: usm-worker, Roles: [{Ref: WorkerRole}]}
